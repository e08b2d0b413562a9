"""Exits with 0 if this Python has the packaging tools that pyproject.toml lists."""

from __future__ import annotations

import importlib.metadata
import sys

from packaging.requirements import Requirement

from tfop.errors import UserError
from tfop.wheel.pyproject import packaging_tools


def has_tools() -> bool:
    try:
        group = packaging_tools()
    except UserError:
        return True  # Installing would not help, and the packer reports the cause.
    return all(
        importlib.metadata.version(tool.name) in tool.specifier for tool in map(Requirement, group)
    )


if __name__ == "__main__":
    sys.exit(not has_tools())
