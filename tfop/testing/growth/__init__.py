"""Larger inputs made from a sample, which reach the code that a kernel has for large tensors."""

from tfop.testing.growth.ladder import Run, Rung, Way, announce, ways

__all__ = ["Run", "Rung", "Way", "announce", "ways"]
