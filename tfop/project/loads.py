"""Which function a name in a BUILD file stands for."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import Path

# Their functions mean what their names say, and change no list that they are given.
_KNOWN_REPOSITORIES = (
    *("@tensorflow_custom_ops//", "@local_config_cuda//", "@local_config_tf//"),
    *("@rules_cc//", "@rules_python//", "@rules_shell//"),
)
_SDK_FILES = ("tf/defs.bzl", "gpu/triton.bzl")
_MOST_STEPS = 10


@dataclass(frozen=True)
class Meaning:
    name: str
    defined_in: str = ""  # It labels the author's own file, whose code only Bazel runs.


def loaded(tree: ast.Module) -> dict[str, tuple[str, str]]:
    """The file and the symbol of each name that a `load` binds."""
    found = {}
    for statement in tree.body:
        match statement:
            case ast.Expr(ast.Call(ast.Name("load"), [ast.Constant(str(label)), *plain], named)):
                for local, node in [
                    *((None, n) for n in plain),
                    *((k.arg, k.value) for k in named),
                ]:
                    if isinstance(node, ast.Constant):
                        found[local or str(node.value)] = label, str(node.value)
    return found


def _exported_again(path: Path, symbol: str) -> tuple[str, str] | None:
    """Returns what a file loads, if all that it does for `symbol` is `symbol = _loaded`."""
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Name(source)) if name == symbol:
                return loaded(tree).get(source)
    return None


def meaning_of(root: Path, folder: Path, label: str, symbol: str) -> Meaning:
    """Follows a `load` in `folder` through the files that only export it again."""
    has_sdk = (root / "tf/private/probe.py").exists()
    for _ in range(_MOST_STEPS):
        if label.startswith(_KNOWN_REPOSITORIES):
            return Meaning(symbol)
        package, _, name = label.removeprefix("@").rpartition(":")
        folder = root / package[2:] if package.startswith("//") else folder
        path = folder / name
        if any(path == root / each for each in _SDK_FILES) and (has_sdk or not path.exists()):
            return Meaning(symbol)
        if package[:2] not in ("", "//") or not (source := _exported_again(path, symbol)):
            break
        label, symbol = source
    return Meaning(symbol, label)
