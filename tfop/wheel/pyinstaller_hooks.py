"""Tells PyInstaller what an op's package loads without an `import` statement.

PyInstaller finds the hooks through the wheel's entry point, so an application needs no option.
"""

from __future__ import annotations

import configparser
import io
from pathlib import Path

from tfop.wheel.members import Member, Members, name_in_archive
from tfop.wheel.wheel_file import Wheel

_FOLDER, _GROUP = "__pyinstaller", "pyinstaller40"
_INIT = b'''"""The hooks for PyInstaller. The build writes this folder."""


def hook_dirs():
    return list(__path__)
'''
_HOOK = """from pathlib import Path

_site = Path(__file__).parents[{depth}]
hiddenimports = {modules!a}
datas = [(str(_site / each), str(Path(each).parent)) for each in {others!a}]
"""


def _module(path: Path) -> str:
    return name_in_archive(path.with_suffix("")).removesuffix("/__init__").replace("/", ".")


def _hook(files: list[Path], folder: Path) -> Member:
    modules = [_module(path) for path in files if path.suffix == ".py" and "_runtime" in path.parts]
    others = [name_in_archive(path) for path in files if path.suffix not in (".py", ".pyi")]
    return Member(_HOOK.format(depth=len(folder.parts), modules=modules, others=others).encode())


def add_to(wheel: Wheel, ours: Members, op_packages: list[Path]) -> Members:
    """Adds the entry point, and returns the files that it needs. An author's own hooks win."""
    listing = wheel.dist_info / "entry_points.txt"
    entry_points = configparser.ConfigParser(delimiters=("=",), interpolation=None)
    entry_points.optionxform = str  # type: ignore[assignment,method-assign]
    entry_points.read_string(wheel.members.get(listing, Member(b"")).content.decode())
    if not op_packages or entry_points.has_option(_GROUP, "hook-dirs"):
        return {}
    folder = min(op_packages) / _FOLDER
    entry_points.read_dict({_GROUP: {"hook-dirs": f"{_module(folder)}:hook_dirs"}})
    entry_points.write(text := io.StringIO())
    wheel.members[listing] = Member(text.getvalue().encode())
    return {folder / "__init__.py": Member(_INIT)} | {
        folder / f"hook-{top}.py": _hook(sorted(x for x in ours if x.parts[0] == top), folder)
        for top in {package.parts[0] for package in op_packages}
    }
