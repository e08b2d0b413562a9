"""The gradients in PyTorch. They use its own functions, so they have gradients of their own."""

from __future__ import annotations

from typing import Any

import torch


def _padding(windows: int, pixels: int, size: int, stride: int) -> tuple[int, int]:
    """Returns the padding on both sides of an axis. Unused pixels make the second negative."""
    overhang = (windows - 1) * stride + size - pixels
    before = torch.sym_max(overhang, 0) // 2
    return before, overhang - before


def _flat_positions(op: Any, argmax: torch.Tensor, image: torch.Tensor) -> torch.Tensor:
    """Turns positions in windows into positions among the pixels of each image."""
    size, strides, position = op.get_attr("filter_size"), op.get_attr("strides"), argmax.long()

    def starts(axis: int) -> torch.Tensor:
        windows = argmax.shape[axis + 1]
        before, _ = _padding(windows, image.shape[axis + 1], size[axis], strides[axis])
        return torch.arange(windows, device=argmax.device) * strides[axis] - before

    y, x = starts(0)[:, None, None] + position // size[1], starts(1)[:, None] + position % size[1]
    return (y * image.shape[2] + x).flatten(1, 2)


def max_pool(op: Any, gradient: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
    image = op.inputs[0]
    positions = _flat_positions(op, op.outputs[1], image)
    zeros = torch.zeros_like(image).flatten(1, 2)
    return zeros.scatter_add(1, positions, gradient.flatten(1, 2)).reshape(image.shape)


def max_unpool(op: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
    argmax = op.inputs[1]
    positions = _flat_positions(op, argmax, gradient)
    return gradient.flatten(1, 2).gather(1, positions).reshape(argmax.shape), None


def convolution(op: Any, gradient: torch.Tensor) -> list[torch.Tensor]:
    input, filter, _ = op.inputs
    of_bias, strides = gradient.sum((0, 1, 2)), op.get_attr("strides")
    if input.numel() == 0 or filter.numel() == 0:  # PyTorch's convolutions refuse those.
        return [torch.zeros_like(input), torch.zeros_like(filter), of_bias]
    sizes = zip(input.shape[1:3], gradient.shape[1:3], filter.shape[1:3], strides, strict=True)
    rows, columns = (_padding(*each) for each in sizes)
    padded = torch.nn.functional.pad(gradient.permute(0, 3, 1, 2), (*columns, *rows))
    weights = filter.permute(3, 0, 1, 2)
    with torch.autocast(input.device.type, enabled=False):
        of_input = torch.nn.functional.conv2d(padded, weights, stride=strides)
        of_weights = torch.nn.grad.conv2d_weight(
            padded, weights.shape, input.permute(0, 3, 1, 2), strides
        )
    return [of_input.permute(0, 2, 3, 1), of_weights.permute(1, 2, 3, 0), of_bias]
