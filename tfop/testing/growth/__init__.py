"""Larger inputs made from a sample, which reach the code that a kernel has for large tensors."""

from tfop.testing.growth.series import GrownSample, Run, all_series, announce

__all__ = ["GrownSample", "Run", "all_series", "announce"]
