"""Checks and timings of ops. They need TensorFlow and cloudpickle, and nothing else of tfop."""

from tfop.testing.benchmarking import Timing, benchmark
from tfop.testing.checker import check_op
from tfop.testing.checks import CHECKS
from tfop.testing.report import CheckFailed, Report, Result

__all__ = ["CHECKS", "CheckFailed", "Report", "Result", "Timing", "benchmark", "check_op"]
