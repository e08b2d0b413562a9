"""`create`: makes a project, in a new folder or beside what a folder holds."""

from __future__ import annotations

import os
import re
import shlex
import textwrap
from contextlib import ExitStack
from pathlib import Path

from tfop.base import system
from tfop.base.changes import Changes, exclusive
from tfop.base.errors import UserError
from tfop.project import SPARE_MAKEFILE, Project, config, sdk, versions
from tfop.project.build_edits import merged
from tfop.scaffold import join, names, starters
from tfop.scaffold.pyproject_edits import editing
from tfop.scaffold.rendering import render

# Bazel and make read these in place of the file that we would write.
_OTHER_NAMES = {
    "BUILD": ["BUILD.bazel"],
    "Makefile": ["GNUmakefile", "makefile"],
    "WORKSPACE": ["WORKSPACE.bazel"],
    "tf/BUILD": ["tf/BUILD.bazel"],
}
_DEFAULT_RULE = f"""\
# A target that this file does not define goes to tfop, as `make setup` does.
.DEFAULT:
\t@$(MAKE) --no-print-directory -f {SPARE_MAKEFILE} $@
"""


def first_files(name: str, namespace: str, tool: str, make: str = "make") -> dict[str, bytes]:
    """What a project starts with, and its author goes on to edit."""
    files = render("fresh", name=name, namespace=namespace, tool_pin=tool, make=make)
    return files | render("ci", name="tests", make=make)


def _existing(changes: Changes, path: str) -> str | None:
    return next(filter(changes.exists, [*_OTHER_NAMES.get(path, []), path]), None)


def _advice(path: str, text: str) -> str:
    return (
        f"{path} is yours, and stays as it is. Add this to it:\n\n{textwrap.indent(text, '    ')}"
    )


def _add_starters(changes: Changes, is_ported: bool) -> list[str]:
    """Returns what the author must add to the files that exist."""
    advice, files = [], starters.files()
    if _existing(changes, "MODULE.bazel") and not _existing(changes, "WORKSPACE"):
        files[".bazelrc"] += b"common --enable_bzlmod\n"
    for path, content in files.items():
        if path in starters.LISTS:
            starters.add_lines(changes, path, content.decode().splitlines())
        elif not (existing := _existing(changes, path)):
            changes.write(path, content)
        elif path == "Makefile":
            if os.path.lexists(changes.root / SPARE_MAKEFILE):
                raise UserError(f"{existing} and {SPARE_MAKEFILE} both exist. Rename the second.")
            changes.write(SPARE_MAKEFILE, content)
            advice.append(_advice(existing, _DEFAULT_RULE))
        elif path != ".bazelversion" and not (is_ported and path == "BUILD"):
            advice.append(_advice(existing, content.decode().removeprefix("#!/bin/sh\n")))
    return advice


def _plan(
    changes: Changes, name: str | None, namespace: str | None, tool: str, *, is_ported: bool = False
) -> list[str]:
    """Returns what to tell the author: a summary first, and the next steps last."""
    root, advice = changes.root, _add_starters(changes, is_ported)
    make = f"make -f {SPARE_MAKEFILE}" if Path(SPARE_MAKEFILE) in changes.written else "make"
    if is_joining := join.is_python_project(changes):
        if name is not None:
            raise UserError("This Python project has its name already. Leave out --name.")
        namespace, backend = join.wrap_backend(changes, namespace, tool)
        summary = f"Joined this project. {backend} still packs it, and tfop adds the ops."
        optional = render("ci", name="ops", make=make)
        advice.append("The package now requires TensorFlow.")
        if backend.startswith("setuptools") and not (root / "build/__init__.py").exists():
            starters.add_lines(changes, ".bazelignore", ["build"])  # It copies BUILD files there.
        if (root / "setup.py").exists() and not is_ported:
            advice.append(
                "setup.py stays as it is, and needs nothing added. Build with pip or "
                "`python -m build`, as `python setup.py` leaves out the ops."
            )
    else:
        name = root.name if name is None else name
        try:
            names.check_distribution(name)
        except UserError as error:
            raise UserError(f"{error} Pass it as --name.") from None
        namespace = names.namespace_of(name, namespace)
        summary = f"Made the project {name}."
        optional = first_files(name, namespace, tool, make)
        if not (is_ported or _existing(changes, "LICENSE")):  # Others' code has its own terms.
            optional["LICENSE"] = (sdk.HOME / "LICENSE").read_bytes()
            advice.append("LICENSE holds Apache-2.0. Replace it if you want another licence.")
    for path, content in optional.items():
        if not _existing(changes, path):
            changes.write(path, content)
    new = "tfop new my_op"
    if is_joining:
        new += "   # --package a.b puts it in a package of yours"
    steps = [f"{make} setup", Project(root).activation, new] if system.IS_LINUX else [new]
    if root != Path.cwd():
        steps.insert(0, f"cd {shlex.quote(os.path.relpath(root))}")
    summary += f" Its ops will be named {namespace}>MyOp."
    return [summary, starters.describe_pin(tool), *advice, "\n  ".join(["Next:", *steps])]


def adopt(
    changes: Changes, tool: str, name: str | None, version: str | None, requirements: list[str]
) -> tuple[bool, list[str]]:
    """Makes a project of a library that has ops. The metadata is for one with no backend.

    Returns whether it has one, and what to tell the author.
    """
    of_tools = config.decode(changes.read("pyproject.toml") or b"")
    if changes.exists("setup.py") or re.search(
        r"(?m)^\[(build-system|project|tool\.poetry)", of_tools
    ):
        of_tools = ""
    elif changes.exists("pyproject.toml"):  # It has only the settings of other tools, which stay.
        changes.remove("pyproject.toml")
    has_backend = join.is_python_project(changes)
    namespace = names.namespace_of(name, None) if name and name[0].isalpha() else None
    name = name or re.sub(r"[^A-Za-z0-9]+", "-", changes.root.name).strip("-")
    _, *messages, _ = _plan(changes, None if has_backend else name, namespace, tool, is_ported=True)
    path = Path(_existing(changes, "BUILD") or "BUILD")
    if b"build_pip_pkg" not in (text := changes.read(path) or b""):
        starter = starters.files()["BUILD"]
        changes.write(path, merged(changes.root / path, text, starter) if text.strip() else starter)
    if not has_backend:
        with editing(changes) as document:
            document["project"]["version"] = version or document["project"]["version"]
            listed = versions.requirements(requirements, "install_requires")
            others = [each for each in listed if not versions.tensorflow_among([each])]
            document["tool"]["tfop"]["dependencies"] = others
            del document["project"]["license-files"]  # setuptools then finds them, if any.
    changes.append("pyproject.toml", of_tools and f"\n{of_tools}")
    return has_backend, messages


def create(folder: Path, name: str | None, namespace: str | None, tool: str) -> None:
    root = folder.expanduser().resolve()
    if root.exists() and not root.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the project.")
    with ExitStack() as undo:
        for each in reversed([each for each in (root, *root.parents) if not each.exists()]):
            each.mkdir()
            undo.callback(each.rmdir)
        with exclusive(root):
            if Project(root).exists:
                raise UserError(
                    f"{root} is a tfop project already. `tfop new NAME` adds an op to it, and "
                    "`tfop upgrade` moves it to this tool."
                )
            changes = Changes(root)
            messages = _plan(changes, name, namespace, tool)
            changes.apply()
        undo.pop_all()
    print(*messages, sep="\n")
