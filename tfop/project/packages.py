"""Which Python package an op's folder is, and which files belong to it."""

from __future__ import annotations

from pathlib import Path

from tfop.project import op_rules, runtime
from tfop.project.folders import glob, ignored_folders

OTHER_LIBRARIES = tuple(op_rules.paths_of("*", "").others.values())
_BUILT = (*OTHER_LIBRARIES, "python/ops/_*_ops.so", "python/ops/_*_ops.json", "*.so.json")


def record_beside(library: Path) -> Path:
    """Names the record of a library in the author's own layout, where NAME.json may be taken."""
    return library.with_name(f"{library.name}.json")


def is_built(path: Path) -> bool:
    """Says whether it is one of the files that make leaves in an op's folder."""
    return runtime.is_copy(path) or any(map(path.match, _BUILT))


def python_files(root: Path, folder: Path) -> list[Path]:
    """Lists the files that need no building, as tf/private/op_python.bzl lists them."""
    found = glob(
        root / folder,
        ["**/*.py", "**/*.pyi", "py.typed"],
        ["python/ops/*_ops_test.py"],
        ignored_folders(root),
    )
    return [folder / file for file in found if not runtime.is_copy(Path(file))]


def top_folder(root: Path, folder: Path, import_name: str) -> Path:
    """Finds the top-level package that holds `folder`. `import_name` is custom_op's `package`."""
    if import_name:
        return (folder, *folder.parents)[import_name.count(".")]
    while folder.parent != Path() and (root / folder.parent / "__init__.py").is_file():
        folder = folder.parent
    return folder


def parents_within(folder: Path, top: Path) -> list[Path]:
    return [parent for parent in folder.parents if parent.is_relative_to(top)]
