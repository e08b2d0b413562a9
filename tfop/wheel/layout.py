"""Where each built file lies in the wheel."""

from __future__ import annotations

from pathlib import Path

from tfop.base.errors import UserError
from tfop.project import Project
from tfop.project.contents import TENSORFLOW_LIBRARIES, Contents, is_own_record, op_folder_of_record
from tfop.project.ops import Workspace
from tfop.project.packages import parents_within, python_files, top_folder
from tfop.project.targets import with_dependencies
from tfop.wheel.unshipped_tests import tests_among


def refuse_empty(project: Project, contents: Contents) -> None:
    if not contents.files and not project.config.build_backend:
        raise UserError("The wheel would be empty. List your ops in build_pip_pkg's data in BUILD.")


def listed_as_data(root: Path) -> set[Path]:
    """Bazel's runfiles do not tell data from modules, so this reads the BUILD files."""
    try:
        return {path for op in with_dependencies(Workspace(root).shipped()) for path in op.data}
    except (UserError, OSError):
        return set()


class Layout:
    def __init__(self, project: Project, contents: Contents) -> None:
        root = project.root
        self._files = {
            x: file for x, file in contents.files.items() if "__pycache__" not in x.parts
        }
        self._data = listed_as_data(root)
        self._root_package = project.config.root_package
        self._top_of_op: dict[Path, Path] = {}
        # An op in a layout of its own may have modules that are in no package.
        self._may_be_loose = any(map(is_own_record, contents.records()))
        for record in contents.records():
            is_in_a_package = any((root / x / "__init__.py").exists() for x in record.parents[:-1])
            if self._root_package or (is_own_record(record) and not is_in_a_package):
                continue
            packages = (each for each in record.parents[:-1] if each / "__init__.py" in self._files)
            folder = op_folder_of_record(record) or next(packages, record.parent)
            top = top_folder(root, folder, contents.record(record).package)
            self._top_of_op[folder] = top
            # Python imports a package's parents first.
            for parent in parents_within(folder, top):
                self._files = {p: root / p for p in python_files(root, parent)} | self._files

    def _top(self, path: Path) -> Path:
        """The outermost package that holds the file, however deep that lies, or else itself."""
        if self._root_package:
            return Path()
        tops = self._top_of_op.values()
        packages = [f for f in path.parents[:-1] if f in tops or f / "__init__.py" in self._files]
        if not packages and self._may_be_loose:
            return path
        if not packages:
            raise UserError(
                f"{path} is to be shipped, but is in no Python package. Ship an __init__.py in "
                "its top folder."
            )
        return packages[-1]

    def place(self, path: Path) -> Path:
        return self._root_package / path.relative_to(self._top(path).parent)

    def op_packages(self) -> list[Path]:
        return [self.place(folder / "__init__.py").parent for folder in self._top_of_op]

    def tops(self) -> list[Path]:
        """The top-level packages and the loose files, in the project."""
        return sorted({self._top(path) for path in self._shipped()})

    def _shipped(self) -> list[Path]:
        for folder in self._top_of_op:
            if folder / "__init__.py" not in self._files or folder == Path():
                raise UserError(
                    f"The op in {folder} is to be shipped, but is in no Python package. In "
                    "build_pip_pkg's data in BUILD, list an op as NAME_py, not NAME_ops_py, and "
                    "keep its library below a folder that has an __init__.py."
                )
        tests = tests_among(self._files, self._data)
        return sorted(
            path
            for path in self._files
            if path not in tests and not any(map(path.match, TENSORFLOW_LIBRARIES))
        )

    def files(self) -> dict[Path, Path]:
        """Maps each path in the wheel to the file that has its content."""
        owners: dict[str, Path] = {}
        for top in self.tops():
            if owners.setdefault(top.name, top) != top:
                raise UserError(f"{owners[top.name]} and {top} share a name. Rename one.")
        return {self.place(path): self._files[path].absolute() for path in self._shipped()}
