"""Drawn cases of the segmentation ops, for both frameworks. EXAMPLES says how many."""

import os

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
channels = st.integers(1, 5) | st.integers(1, 70)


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
    shape = (draw(st.integers(1, 3)), *extent, draw(channels))
    return values(shape, draw(st.sampled_from([np.float32, np.float64]))), (size, strides, padding)


def values(shape, dtype):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)
