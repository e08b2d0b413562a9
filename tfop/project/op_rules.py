"""The rules of custom_op, taken from the Starlark that Bazel runs."""

from __future__ import annotations

import ast
import runpy
from collections.abc import Callable
from typing import NamedTuple

from tfop.project.sdk import HOME


class Paths(NamedTuple):
    """An op's files, relative to its BUILD file."""

    library: str
    record: str
    others: dict[str, str]
    functions: str
    wrapper: str
    test: str
    snapshot: str


_RULES = runpy.run_path(str(HOME / "tf/private/op_rules.bzl"), {"struct": Paths})
ABIS: tuple[str, ...] = _RULES["ABIS"]
OTHER_FRAMEWORKS: dict[str, str] = _RULES["OTHER_FRAMEWORKS"]
other_libraries_of: Callable[..., dict[str, str]] = _RULES["other_libraries_of"]
paths_of: Callable[[str, str], Paths] = _RULES["paths_of"]
package_files_of: Callable[[str], dict[str, str]] = _RULES["package_files_of"]
members_of: Callable[[str, str, list[str]], list[str]] = _RULES["members_of"]
mistake_in_names: Callable[..., str | None] = _RULES["mistake_in_names"]
mistake_in_contents: Callable[..., str | None] = _RULES["mistake_in_contents"]

ARGUMENTS = [
    parameter.arg
    for macro in ast.parse((HOME / "tf/defs.bzl").read_bytes()).body
    if isinstance(macro, ast.FunctionDef) and macro.name == "custom_op"
    for parameter in macro.args.args
]
