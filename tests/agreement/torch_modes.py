"""The ways in which PyTorch runs an op."""

import io
from functools import partial
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import torch
from agreed.python.ops import _agreed_ops_functions as functions

from tests.agreement.calls import ROWS, register_gradients
from tests.agreement.modes import Mode

ops = SimpleNamespace(**{f"agreed_{name}": getattr(functions, name) for name in functions.__all__})
ops.Ledger, ops.variable = functions.Ledger, torch.tensor
register_gradients(ops, functions.register_gradient)
# The oldest cannot save any program that has these.
UNSTORABLE = (torch.uint32, torch.uint64) if torch.__version__.startswith("2.10.") else ()


def as_tensor(array):
    if array.dtype == ml_dtypes.bfloat16:
        return torch.tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.tensor(array)


def as_array(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy(force=True)


def strided(array):
    """Its axes lie in the opposite order, with gaps, and after the start of its memory."""
    if array.ndim == 0:
        return as_tensor(np.stack([array, array]))[1]
    wide = as_tensor(np.stack([array.T, array.T], -1))
    return wide[..., 1].permute(*reversed(range(array.ndim)))


def run(run_rows, f, data, convert=as_tensor, with_torch_func=False):
    """`run_rows` takes f, whether each input is shared, and the inputs of each row."""
    if any(x.dtype == object for x in data.rows[0]):  # No tensor holds strings.
        return f(*data.rows[0])

    def of_variables(*variables):
        outputs = run_rows(f, data.shared, data.rows_with(variables, convert))
        return [row[position] for row in outputs for position in data.seeded], outputs

    variables = [convert(data.rows[row][position]) for row, position in data.variables()]
    seeds = [convert(seed) for row in data.seeds for seed in row]
    if with_torch_func and seeds:
        _, backward, outputs = torch.func.vjp(of_variables, *variables, has_aux=True)
        gradients = backward(seeds)
    else:
        targets, outputs = of_variables(*(x.requires_grad_() for x in variables))
        gradients = torch.autograd.grad(targets, variables, seeds) if seeds else []
    return [list(map(as_array, row)) for row in outputs], list(map(as_array, gradients))


def row_by_row(f, _, rows):
    return [f(*row) for row in rows]


def vmap(f, shared, rows):
    columns = zip(shared, zip(*rows, strict=True), strict=True)
    inputs = [xs[0] if is_shared else torch.stack(xs, -1) for is_shared, xs in columns]
    outputs = torch.vmap(f, tuple(None if each else -1 for each in shared))(*inputs)
    return [[y[row] for y in outputs] for row in range(ROWS)]


def compiled(options, f, shared, rows):
    """The compiler cannot read the code that draws attributes, so it only traces that."""
    torch.compiler.reset()
    whole = f if f.held else torch.compiler.allow_in_graph(f)
    return row_by_row(torch.compile(lambda *x: whole(*x), fullgraph=True, **options), shared, rows)


def exported(f, shared, rows):
    class Module(torch.nn.Module):
        def __init__(self):
            super().__init__()
            for number, each in enumerate(filter(torch.is_tensor, f.held)):
                self.register_buffer(f"held{number}", each)

        def forward(self, *inputs):
            return f(*inputs)

    program = torch.export.export(Module(), tuple(x.detach() for x in rows[0]))
    if not any(x.dtype in UNSTORABLE for x in rows[0]):
        torch.export.save(program, file := io.BytesIO())
        program = torch.export.load(file)
    return row_by_row(program.module(), shared, rows)


def mode(name, run_rows, *places, **options):
    def kind(call):
        return bool(call.hold), bool(call.features & {"uint32", "uint64"})

    return Mode(name, partial(run, run_rows, **options), ("PyTorch", *places), kind)


MODES = [
    mode("eager", row_by_row),
    mode("strided", row_by_row, convert=strided),
    mode("func", row_by_row, with_torch_func=True),
    mode("vmap", vmap, "torch.vmap"),
    mode("func_of_vmap", vmap, "torch.vmap", with_torch_func=True),
    mode("symbolic", partial(compiled, {"backend": "aot_eager", "dynamic": True})),
    mode("compile", partial(compiled, {})),
    mode("export", exported, "torch.export"),
]
