"""Checks for ops. They need TensorFlow and cloudpickle, and nothing from the rest of tfop."""

from tfop.testing.checker import check_op
from tfop.testing.checks import CHECKS
from tfop.testing.report import CheckFailed, Report, Result

__all__ = ["CHECKS", "CheckFailed", "Report", "Result", "check_op"]
