"""torch.compile and torch.export, above all with sizes that they keep open."""

import subprocess
import sys

import declared
import pytest
import torch
from features.python.ops import _features_ops_functions as features
from lists.python.ops import _lists_ops_functions as lists
from rms_norm import rms_norm
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool
from torch.export import Dim
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def new_compiler():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        shapes = [3], [2, 3, 3, 3], [2]
        self.weight, self.filter, self.bias = (torch.nn.Parameter(torch.rand(x)) for x in shapes)

    def forward(self, images):
        pooled, argmax = max_pool_with_argmax(rms_norm(images, self.weight))
        whole = max_unpool(pooled, argmax)
        return conv2d_transpose_bias(whole, self.filter, self.bias).flatten(1).sin()


def with_gradients(model, images):
    images = images.clone().requires_grad_()
    y = model(images)
    return y, torch.autograd.grad(y.sum(), [images, *model.parameters()])


def test_one_compiled_program_serves_all_sizes():
    model = Model()
    fast = torch.compile(model, fullgraph=True, dynamic=True)
    for number, shape in enumerate([(5, 8, 12, 3), (2, 10, 6, 3), (4, 14, 16, 3)]):
        images = torch.rand(shape)
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            found = with_gradients(fast, images)
        assert_close(found, with_gradients(model, images), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("strict", [False, True])
def test_exported_program_keeps_sizes_open_and_trains(strict, tmp_path):
    model, sizes = Model(), [{0: Dim.DYNAMIC, 1: Dim.DYNAMIC, 2: Dim.DYNAMIC}]
    example, other = torch.rand(5, 8, 12, 3), torch.rand(2, 7, 9, 3)
    program = torch.export.export(model, (example,), dynamic_shapes=sizes, strict=strict)
    assert_close(with_gradients(program.module(), other), with_gradients(model, other))
    torch.export.save(program, tmp_path / "model.pt2")
    torch.save([other, model(other)], tmp_path / "example.pt")
    code = "import rms_norm, torch, segmentation_ops; x, y = torch.load('example.pt')\n"
    code += "assert torch.equal(torch.export.load('model.pt2').module()(x), y)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x: features.halve(x), [(3, 9), (4, 6), (4, 1)]),  # Its rule branches.
        (lambda x: max_unpool(x, torch.zeros_like(x), 3, 2, "VALID"), [(2, 4, 5, 3), (3, 2, 6, 4)]),
        (lambda x: features.backwards(x), [(3, 9), (4, 6)]),
        (lambda x: declared.arrange(x, [2, None]).y, [(3, 4), (5, 6)]),
        (lambda x: lists.sum_all([x[:, :1], x[0], x.sum()]), [(3, 4), (5, 6), (1, 2)]),
        (lambda x: lists.spread(x, [2, *x.shape]), [(3,), (4,)]),
        (lambda x: lists.cut(x, [1, x.shape[0] - 1], 2)[1], [(3, 4), (5, 6)]),
        (lambda x: max_pool_with_argmax(x, 3, 2, "VALID")[0], [(2, 8, 9, 5), (3, 3, 12, 4)]),
    ],
)
def test_traced_sizes_are_the_true_ones(function, shapes):
    def sizes(x):
        return torch.zeros(function(x).shape)

    fast = compiled(sizes, dynamic=True)
    for x in map(torch.rand, shapes):
        assert fast(x).shape == sizes(x).shape


@pytest.mark.parametrize("dynamic", [None, True])
def test_numbers_that_change_between_calls(dynamic):
    def function(x, factor, rows):
        y = declared.product(declared.product(x, factor), x, factor)
        return declared.arrange(y, [rows, None]).y

    fast, x = torch.compile(function, fullgraph=True, dynamic=dynamic), torch.rand(12)
    for numbers in ((0.5, 2), (0.25, 3), (3.0, 4), (0.5, 2)):
        assert_close(fast(x, *numbers), function(x, *numbers))


@pytest.mark.parametrize("numbers", [range(2, 14), [0.1 * each for each in range(2, 14)]])
def test_number_that_is_an_input_stays_open(numbers):
    fast, x = torch.compile(declared.product, fullgraph=True, dynamic=True), torch.rand(3)
    for each in numbers:  # They are more than the compiler would compile for.
        assert torch.equal(fast(x, each), x * each)


def test_tensor_may_decide_a_shape():
    fast = compiled(lambda x, size: lists.spread(x, size).sum(0))
    for rows in (2, 5):
        assert fast(torch.ones(3), torch.tensor([rows, 3])).tolist() == [rows] * 3


def test_stateful_op_does_not_run_in_a_trace():
    def twice():
        lists.ticket(torch.tensor(0.0))
        return lists.ticket(torch.tensor(0.0))

    before, fast = twice().item(), torch.compile(twice, fullgraph=True)
    assert [fast().item() - before, fast().item() - before] == [2, 4]


def test_autocast_in_a_compiled_model():
    layers = torch.nn.Linear(3, 3), torch.nn.Parameter(torch.rand(3))

    def model(x):
        return declared.product(rms_norm(layers[0](x), layers[1]), x)

    x = torch.rand(2, 3)
    with torch.autocast("cpu", torch.bfloat16):
        found = [each(x) for each in (model, compiled(model))]
    assert_close(*([y, *torch.autograd.grad(y.sum(), layers[1])] for y in found))


def test_shape_rule_refuses_in_a_trace():
    with pytest.raises(Exception, match="x and weight differ in width"):
        compiled(declared.affine)(torch.ones(2, 3), torch.ones(2))
