"""Calls a hook of a build backend, in the project's folder: call_hook.py REQUEST ANSWER_FILE.

It runs in the backend's environment, which need not have tfop.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any


def hide_from_setuptools(patterns: list[str]) -> None:
    """It takes any folder for a package, and refuses a flat layout that has gained one."""
    if discovery := sys.modules.get("setuptools.discovery"):
        discovery.PackageFinder.ALWAYS_EXCLUDE += tuple(patterns)


def call(request: dict[str, Any]) -> object:
    sys.path[:1] = map(os.path.abspath, request["path"])  # In place of this file's folder.
    module, _, member = request["backend"].partition(":")
    names = filter(None, member.split("."))
    backend = functools.reduce(getattr, names, importlib.import_module(module))
    hide_from_setuptools(request["hidden"])
    if request["hook"].startswith("get_requires") and not hasattr(backend, request["hook"]):
        return []
    return getattr(backend, request["hook"])(*request["arguments"])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(call(json.loads(sys.argv[1]))))
