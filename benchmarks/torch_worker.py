"""The part of in_torch.py that runs where only PyTorch is."""

from __future__ import annotations

import itertools
import runpy
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.utils.cpp_extension
import tvm_ffi.cpp
from portable_add.python.ops._portable_add_ops_functions import portable_add, register_gradient
from rms_norm import rms_norm

Function = Callable[..., Any]
HERE = Path(__file__).parent
FOR_TVM = """
void add(tvm::ffi::TensorView a, tvm::ffi::TensorView b, tvm::ffi::TensorView sum) {
  const float *x = static_cast<float*>(a.data_ptr()), *y = static_cast<float*>(b.data_ptr());
  float* to = static_cast<float*>(sum.data_ptr());
  for (int64_t i = 0; i < a.size(0); ++i) to[i] = x[i] + y[i];
}
"""
# The package that holds it would import TensorFlow.
timing = runpy.run_path(str(HERE.parent / "tfop/testing/timing.py"))


def gradient_of_sum(_: Any, gradient: Any) -> tuple[Any, Any]:
    return gradient, gradient


def by_hand(folder: str) -> Any:
    source = str(HERE / "portable_add/cc/add_for_torch.cc")
    torch.utils.cpp_extension.load(
        "by_hand", [source], ["-O3"], build_directory=folder, is_python_module=False
    )
    torch.library.register_autograd("by_hand::add", gradient_of_sum)
    return torch.ops.by_hand.add.default


def over_tvm_ffi(folder: str) -> Any:
    built = tvm_ffi.cpp.load_inline(
        "add", cpp_sources=FOR_TVM, functions="add", build_directory=f"{folder}/tvm"
    )
    kernel = built.add

    def add(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        result = torch.empty_like(a)
        kernel(a, b, result)
        return result

    op = torch.library.custom_op("over_tvm::add", add, mutates_args=())
    op.register_autograd(gradient_of_sum)
    return op


def show(title: str, ours: Function, peer: Function, *inputs: Any, target: float) -> None:
    sides = [partial(each, *inputs) for each in (ours, peer)]
    for found, expected in zip(*(side() for side in sides), strict=True):
        assert (found - expected).float().norm() <= 0.01 * expected.float().norm()
    rounds, calls = timing["calibrate"](sides)
    result = timing["compare"](*sides, rounds=min(rounds, 31), calls=calls)
    times = "".join(f"{seconds * 1e6:>11.1f} us" for seconds in result[:2])
    print(f"  {title:<44}{times}  {result.verdict(target)}", flush=True)


def with_backward(function: Function, d_y: Any) -> Function:
    return lambda *inputs: torch.autograd.grad(function(*inputs), inputs, d_y)


def small_calls(peer: Function, target: float) -> None:
    plain, watched = torch.rand(2, 8), [torch.rand(8, requires_grad=True) for _ in range(2)]
    show("a call", portable_add, peer, *plain, target=target)
    show("a call that autograd records", portable_add, peer, *watched, target=target)
    both = (with_backward(each, plain[0]) for each in (portable_add, peer))
    show("with its backward", *both, *watched, target=target)


def large_norms() -> None:
    def built_in(x: Any, weight: Any) -> Any:
        return torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-6)

    dtypes = torch.float32, torch.bfloat16, torch.float16
    for dtype, shape in itertools.product(dtypes, [(16_384, 128), (2048, 4096), (3000, 1000)]):
        x, weight, d_y = (torch.randn(each).to(dtype) for each in (shape, shape[1:], shape))
        title = f"{shape[0]} x {shape[1]} of {str(dtype).removeprefix('torch.')}"
        show(title, rms_norm, built_in, x, weight, target=0.5)
        ours, peer = (with_backward(each, d_y) for each in (rms_norm, built_in))
        inputs = x.requires_grad_(), weight.requires_grad_()
        show("with its backward", ours, peer, *inputs, target=0.5)


def main() -> None:
    register_gradient("PortableAdd")(gradient_of_sum)
    with tempfile.TemporaryDirectory() as folder:
        peers = by_hand(folder), over_tvm_ffi(folder)
    print(f"\nIn PyTorch {torch.__version__}, on 8 floats, against a C++ op by hand")
    small_calls(peers[0], 1.2)
    print("Against torch.library.custom_op over apache-tvm-ffi")
    small_calls(peers[1], 0.5)
    print("The RMSNorm against torch.nn.functional.rms_norm")
    large_norms()


if __name__ == "__main__":
    main()
