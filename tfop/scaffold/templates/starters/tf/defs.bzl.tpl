"""Passes on tfop's macros, so that an op's folder moves between projects unchanged."""

load("@tensorflow_custom_ops//tf:defs.bzl", _custom_op = "custom_op", _python_package = "python_package")

custom_op = _custom_op
python_package = _python_package
