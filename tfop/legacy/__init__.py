"""Modules that the first release's projects import from their conftest.py, tests and benchmarks.

tfop/__init__.py and tfop/make/__init__.py put these folders on their search paths, so that
`tfop.paths` is paths.py here. Nothing in the tool imports them.
"""
