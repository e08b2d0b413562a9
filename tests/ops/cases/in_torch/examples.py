"""The RMSNorm and the segmentation ops against PyTorch's own functions, and under opcheck."""

import pytest
import torch
from hypothesis import given
from rms_norm import rms_norm
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from tests.ops.drawn_cases import cases, convolutions, seeded, values


def with_gradients(function, *inputs):
    y, backward = torch.func.vjp(function, *map(torch.as_tensor, inputs))
    return y, backward(torch.tensor(values(y.shape, float)).to(y.dtype))


def assert_same(ours, theirs, *inputs):
    assert_close(with_gradients(ours, *inputs), with_gradients(theirs, *inputs), rtol=0, atol=0)


def edges(pixels, size, strides, padding):
    """Gives the padding before and after the height and the width."""
    lacking = [max(n - (m - 1) % s - 1, 0) for m, n, s in zip(pixels, size, strides, strict=True)]
    return [(each // 2, each - each // 2) if padding == "SAME" else (0, 0) for each in lacking]


def padded(images, size, strides, padding, value):
    rows, columns = edges(images.shape[1:3], size, strides, padding)
    return functional.pad(images.permute(0, 3, 1, 2), (*columns, *rows), value=value)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(19,), (5, 19), (2, 150, 64), (3, 12000)])
def test_rms_norm(shape, dtype):
    torch.manual_seed(0)
    inputs = [torch.randn(each).to(dtype) for each in (shape, shape[-1:])]
    found = with_gradients(rms_norm, *inputs)
    expected = with_gradients(
        lambda x, weight: functional.rms_norm(x, shape[-1:], weight, 1e-6),
        *(x.double() for x in inputs),
    )
    rtol = max(torch.finfo(dtype).eps, 1e-5)
    assert_close(found, expected, rtol=rtol, atol=1e-3, check_dtype=False)


@seeded
@given(cases())
def test_pooling_and_unpooling(case):
    x, window = torch.tensor(case[0]), case[1]

    def pool(x):
        pooled = functional.max_pool2d(padded(x, *window, -torch.inf), *window[:2])
        return pooled.permute(0, 2, 3, 1)

    assert_same(lambda x: max_pool_with_argmax(x, *window)[0], pool, x)
    pooled, argmax = max_pool_with_argmax(x, *window)
    assert_same(
        lambda y: max_unpool(y, argmax, *window, output_size=x.shape[1:3]),
        lambda y: torch.func.vjp(pool, x)[1](y)[0],
        pooled,
    )


@seeded
@given(convolutions())
def test_convolution(case):
    def ours(*tensors):
        return conv2d_transpose_bias(*tensors, case.strides, case.padding, case.output_size)

    def theirs(x, weights, bias):
        whole = functional.conv_transpose2d(
            x.permute(0, 3, 1, 2), weights.permute(3, 0, 1, 2), stride=case.strides
        )
        height, width = case.output_shape[1:3]
        (top, _), (left, _) = edges((height, width), weights.shape[1:3], case.strides, case.padding)
        whole = functional.pad(whole, (0, width, 0, height))
        return whole[:, :, top : top + height, left : left + width].permute(0, 2, 3, 1) + bias

    assert_same(ours, theirs, *case.tensors)


IMAGES, WEIGHT = torch.rand(2, 6, 8, 3), torch.rand(3)
CALLS = {
    "rms_norm": (rms_norm, IMAGES, WEIGHT),
    "pooling": (max_pool_with_argmax, IMAGES),
    "unpooling": (max_unpool, *max_pool_with_argmax(IMAGES)),
    "convolution": (conv2d_transpose_bias, IMAGES, torch.rand(3, 3, 3, 3), WEIGHT),
}


@pytest.mark.parametrize("name", CALLS)
def test_opcheck(name):
    function, *inputs = CALLS[name]
    calls = []

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            calls.extend([(op, args)] * op.namespace.startswith("tfop"))
            return op(*args, **kwargs or {})

    inputs = [x.clone().requires_grad_() for x in inputs]
    with Recording():
        function(*inputs)
    ((op, arguments),) = calls
    assert set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}
