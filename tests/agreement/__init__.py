"""The agreement test makes the same calls in every mode of execution, and compares with NumPy.

To add a feature, give it an op in ops.cc and a function in calls.py. To add a way of running ops,
give it a function in a module of modes. docs/reference/portable.md lists what a mode may refuse.
"""
