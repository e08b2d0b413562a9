"""The agreement test. It sends the same calls down every road, and compares each with NumPy.

To add a feature, give it an op in ops.cc and a function in calls.py. To add a way of running ops,
give it a function in a module of roads. docs/reference/portable.md lists what a road may refuse.
"""
