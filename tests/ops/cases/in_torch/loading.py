"""tfop.load with PyTorch alone. It takes the folder of the agreement test's sources."""

import importlib.util
import pickle
import sys
from pathlib import Path

import torch

import tfop

assert not any(map(importlib.util.find_spec, ["tensorflow", "jax"]))
ops = tfop.load(*(Path(sys.argv[1], f"ops_with_{x}.cc") for x in ("claims", "effects")))
x = torch.tensor([1.0, 2.0], requires_grad=True)

# The first call of each is in a trace.
square = torch.compile(lambda x: ops.agreed_product(x, x), fullgraph=True, backend="aot_eager")
assert torch.autograd.grad(square(x).sum(), x)[0].tolist() == [2, 4]
ledger = ops.Ledger()
ledger.push(1, 5)
read = torch.compile(lambda key: ledger.read(key), fullgraph=True, backend="aot_eager")
assert read(torch.tensor(1, dtype=torch.int32)) == 5
weigh = torch.compile(lambda x: ops.agreed_ledger_weigh(ledger, x), fullgraph=True, backend="eager")
assert torch.equal(weigh(x), x)

assert pickle.loads(pickle.dumps(ledger)).read(1) == 5
assert isinstance(ops.agreed_affine([1.0], [2.0]), torch.Tensor)

KEYWORDS = """
#include "portable/op.h"
struct Name {
  static portable::Shape shape(const portable::Shape& x, const portable::Shape&) { return x; }
  void compute(portable::Input<float> a, portable::Input<float> b,
               portable::Output<float> y) const {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = a[i] - b[i];
  }
};
PORTABLE_OP(portable::Op<Name>("Name").inputs("in", "self").outputs("for"));
"""
odd = torch.compile(tfop.load(source=KEYWORDS).name, fullgraph=True)
assert odd(3 * x.detach(), x.detach()).tolist() == [2, 4]
