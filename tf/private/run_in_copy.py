"""Runs the test of an op in a layout of its own: run_in_copy.py TREE LIBRARY RUNNER TEST [ARG...]

TREE has the build that was asked for, among links to the project's files. The author's Python finds
the library from its own path. Through a link, that leads back to the sources, where an earlier
build may lie. So the test runs in a copy of TREE whose Python files are real. LIBRARY and TEST are
relative to TREE.
"""

from __future__ import annotations

import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path


def _place(source: str, destination: str) -> None:
    if source.endswith(".py"):
        shutil.copyfile(source, destination)
    else:
        os.symlink(source, destination)


def _moved(entry: str, tree: Path, copy: Path) -> str:
    """Moves an entry of the search path from the tree to its copy."""
    path = Path(os.path.abspath(entry))
    return str(copy / path.relative_to(tree)) if path.is_relative_to(tree) else entry


def _refuse_another_build(library: Path) -> None:
    """The author's Python may name the library by a fixed path, or import an installed one."""
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    files = {Path(line.split(maxsplit=5)[-1]) for line in lines}
    others = sorted(path for path in files if path.name == library.name)
    if others and library.resolve() not in files:
        sys.exit(
            f"error: the test loaded {others[0]}, which is not the build under test. Have your "
            f"Python find {library.name} from its own __file__."
        )


def main(tree: Path, library: str, runner: str, test: str, arguments: list[str]) -> None:
    # A forked child leaves through here too, and must not remove the copy.
    scratch, process = tempfile.mkdtemp(dir=os.environ.get("TEST_TMPDIR")), os.getpid()
    try:
        copy = Path(scratch, "tree")
        shutil.copytree(tree, copy, copy_function=_place)
        others = (e for e in sys.path if e != os.path.dirname(os.path.realpath(__file__)))
        sys.path[:] = [str((copy / test).parent), *(_moved(e, tree, copy) for e in others)]
        entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        os.environ["PYTHONPATH"] = os.pathsep.join(_moved(e, tree, copy) for e in entries)
        os.chdir(copy)
        sys.argv = [runner, str(copy / test), *arguments]
        runpy.run_path(runner, run_name="__main__")
        _refuse_another_build(tree / library)
    finally:
        if os.getpid() == process:
            shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _, folder, built, script, test_file, *rest = sys.argv
    main(Path(os.path.abspath(folder)), built, os.path.abspath(script), test_file, rest)
