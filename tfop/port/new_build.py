"""Writes the BUILD file of a library that has none."""

from __future__ import annotations

import json
import keyword
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from tfop.base.errors import UserError
from tfop.port.cpp import Note
from tfop.port.grouping import Group, groups
from tfop.port.library import OldLibrary
from tfop.project.build_edits import merged
from tfop.project.checked_loads import with_checked_loads
from tfop.project.folders import build_file_in
from tfop.project.ops import Workspace

_LOAD = 'load("//tf:defs.bzl", "custom_op")\n'
_PACKAGE = '''\
"""Has a function for each op, such as my_op for MyOp."""

from pathlib import Path

import tensorflow as tf

_LIBRARY = str(Path(__file__).with_name("{library}"))
ops = tf.load_op_library(_LIBRARY)


def __getattr__(name):
    return getattr(ops, name)
'''
_NOT_DATA = re.compile(
    r"\..*|BUILD.*|Makefile|CMakeLists.txt|.*\.(py[ci]?|so|o|a|sh|md|cmake|ipynb)"
)


def _name(text: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or "op"
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"op_{name}"


def _common_folder(paths: Iterable[Path]) -> Path:
    return Path(os.path.commonpath([path.parent for path in paths]))


def _top_package(library: OldLibrary, path: Path) -> Path | None:
    packages = (each for each in path.parents[:-1] if library.changes.exists(each / "__init__.py"))
    return min(packages, key=lambda each: len(each.parts), default=None)


def _add_package(library: OldLibrary, sources: list[Path]) -> Path:
    """Writes a package for sources that no Python loads. Returns the path of their library."""
    folder, changes = _common_folder(sources), library.changes
    if "cc" in folder.parts[1:]:
        folder = Path(*folder.parts[: folder.parts.index("cc", 1)])
    name = _name(library.path.name.partition(".")[0] or changes.root.name)
    if folder.name != _name(folder.name) or changes.exists(folder / "__init__.py"):
        folder /= name
    if changes.exists(folder / "__init__.py"):
        raise UserError(f"{folder} exists, and the ops' package would go there. Move it away.")
    text = _PACKAGE.format(library=f"_{name}_ops.so")
    changes.write(folder / "__init__.py", with_checked_loads(text.encode()))
    return folder / f"_{name}_ops.so"


def _argument(name: str, values: Iterable[object]) -> str:
    items = [json.dumps(str(value), ensure_ascii=False) for value in values]
    if len(items) < 2:
        return "".join(f"    {name} = [{item}],\n" for item in items)
    return f"    {name} = [\n" + "".join(f"        {item},\n" for item in items) + "    ],\n"


def _rule(
    library: OldLibrary, name: str, path: Path, group: Group, *, folder: Path, data: list[Path]
) -> str:
    def files(paths: Iterable[Path]) -> list[str]:
        return sorted(str(each.relative_to(folder)) for each in paths)

    cuda = {
        each for each in group.sources if library.summaries[each].is_cuda or ".cu" in each.suffixes
    }
    uses_openmp = any(library.summaries[each].uses_openmp for each in group.sources | group.headers)
    openmp = ["-fopenmp"] if uses_openmp else []
    includes = [f"-I{each}" for each in sorted(group.include_folders)]
    return "".join(
        [
            f'\ncustom_op(\n    name = "{name}",\n',
            _argument("srcs", files(group.sources - cuda)),
            _argument("hdrs", files(group.headers)),
            _argument(
                "copts", [shlex.quote(flag).replace("$", "$$") for flag in includes + openmp]
            ),
            _argument("cuda_srcs", files(cuda)),
            _argument("data", files(data)),
            f"    library = {json.dumps(*files([path]), ensure_ascii=False)},\n",
            _argument("linkopts", openmp),
            ")\n",
        ]
    )


def write(
    library: OldLibrary, sources: list[Path], users: dict[Path, list[Path]], *, with_data: bool
) -> tuple[list[str], list[Note]]:
    """Returns the labels to ship.

    Args:
      library: The library.
      sources: The sources of ops and kernels that no BUILD file covers.
      users: The modules that load each op library.
      with_data: Whether to list the package's data, which a project's own backend would ship.
    """
    changes, labels, notes = library.changes, [], []
    found = groups(library, sources, users or {_add_package(library, sources): []})
    tops = {path: _top_package(library, path) for path in found}
    members = [each for group in found.values() for each in group.sources | group.headers]
    folder = _common_folder([*members, *((top / "x" if top else p) for p, top in tops.items())])
    taken = {name for _, name in Workspace(changes.root).declared()}
    text = _LOAD
    for path, group in sorted(found.items()):
        name = _name(re.sub(r"^lib|_ops?$", "", path.stem))
        name = next(n for n in (name, *(f"{name}_{i}" for i in range(2, 9999))) if n not in taken)
        taken.add(name)
        data = [
            each
            for each in library.files
            if with_data and (top := tops[path]) and each.is_relative_to(top)
            if not (each in library.summaries or _NOT_DATA.fullmatch(each.name))
        ]
        text += _rule(library, name, path, group, folder=folder, data=data)
        if tops[path]:
            labels.append(f"//{'/'.join(folder.parts)}:{name}_py")
        else:
            message = (
                f"`make {name}_op` builds {path}, but a wheel ships only packages. Move this file "
                f"into one, mend `library` in BUILD, and list {name}_py in the root BUILD file."
            )
            notes.append(Note(users[path][0], 1, message))
        # The pattern also takes the library's record and its loader.
        changes.append(".gitignore", "/" + re.sub(r"([*?[\\])", r"\\\1", str(path)) + "*\n")
    existing = build_file_in(changes.root / folder)
    build_file = folder / (existing.name if existing else "BUILD")
    before = changes.read(build_file)
    addition = text.encode()
    changes.write(
        build_file, merged(changes.root / build_file, before, addition) if before else addition
    )
    return labels, notes
