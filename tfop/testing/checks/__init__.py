"""The checks. Each takes a Case, and raises Failure or Skip, or returns a remark or None."""

from __future__ import annotations

# This is a plain call. The checks mean nothing unless it works.
CALL = "call"
# The checks run in this order.
CHECKS = (
    "values",
    "large",
    "function",
    "shapes",
    "inputs_unchanged",
    "outputs_written",
    "bounds",
    "repeatable",
    "threads",
    "concurrent",
    "state",
    "empty",
    "gradient",
    "second_gradient",
    "dtypes",
    "gpu",
    "saved_model",
    "xla",
    "vectorized_map",
    "claims",
    "jax",
    "lite",
    "torch",
)
