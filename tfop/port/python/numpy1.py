"""Replaces the names that NumPy has removed, with ruff."""

from __future__ import annotations

import subprocess

from ruff import find_ruff_bin

_OPTIONS = ("--isolated", "--no-cache", "--select=NPY001,NPY003,NPY201", "--fix-only", "--quiet")


def upgraded(source: bytes) -> bytes:
    if b"numpy" not in source:
        return source
    command = [find_ruff_bin(), "check", *_OPTIONS, "--stdin-filename=module.py", "-"]
    return subprocess.run(command, input=source, capture_output=True).stdout or source
