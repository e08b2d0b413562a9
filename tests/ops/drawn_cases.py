"""Drawn cases of the segmentation ops, for both frameworks. EXAMPLES says how many."""

import os
from dataclasses import dataclass

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    max_examples=int(os.environ.get("EXAMPLES", "25")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
_channels = st.integers(1, 5) | st.integers(1, 70)


def pairs(largest):
    return st.tuples(st.integers(1, largest), st.integers(1, largest))


@st.composite
def cases(draw):
    """Returns an image and a window. The values are small integers, so sums are exact."""
    size, strides, padding = (
        draw(pairs(5) | pairs(12)),
        draw(pairs(4) | pairs(12)),
        draw(st.sampled_from(["SAME", "VALID"])),
    )
    extent = np.array(draw(pairs(40) | pairs(3))) + (np.array(size) - 1) * (padding == "VALID")
    shape = (draw(st.integers(1, 3)), *extent, draw(_channels))
    return values(shape, draw(st.sampled_from([np.float32, np.float64]))), (size, strides, padding)


@dataclass(frozen=True)
class Convolution:
    tensors: list[np.ndarray]  # They are the image, the filter and the bias.
    strides: tuple[int, int]
    padding: str
    output_size: np.ndarray | None  # None stands for the op's default.
    output_shape: tuple[int, ...]


@st.composite
def convolutions(draw):
    output, (size, strides, padding) = draw(cases())
    batch, extent, outputs = output.shape[0], np.array(output.shape[1:3]), output.shape[3]
    windows = (extent - (1 if padding == "SAME" else size)) // strides + 1
    inputs, output_size = draw(_channels), extent
    if draw(st.booleans()):
        output_size = None
        extent = windows * strides if padding == "SAME" else (windows - 1) * strides + size
    shapes = [(batch, *windows, inputs), (outputs, *size, inputs), (outputs,)]
    return Convolution(
        tensors=[values(shape, output.dtype) for shape in shapes],
        strides=strides,
        padding=padding,
        output_size=output_size,
        output_shape=(batch, *extent, outputs),
    )


def values(shape, dtype):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)
