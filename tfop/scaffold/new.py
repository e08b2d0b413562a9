"""`new`: writes an op's package, and adds it to the wheel."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tfop.base import system
from tfop.base.changes import Changes, exclusive
from tfop.base.errors import UserError
from tfop.base.process import has_module, succeeds
from tfop.environments import linters
from tfop.project import Project, op_rules
from tfop.project.shipping import change_shipped
from tfop.scaffold import names
from tfop.scaffold.exporting import with_export
from tfop.scaffold.frameworks_for_tests import add_for_tests
from tfop.scaffold.placing import (
    Place,
    add_to_build_files,
    add_to_library,
    find_place,
    library_to_join,
)
from tfop.scaffold.rendering import render

_EMPTY_FILES = ("py.typed", "python/__init__.py", "python/ops/__init__.py")
_CUDA_TEMPLATES = {"native": "cuda", "portable": "portable_cuda"}


def package_files(
    name: str, library: str, package: str, op: str, folders: list[str], frameworks: Sequence[str]
) -> dict[str, bytes]:
    """`library` names the custom_op that holds the op, and `folders` names templates."""
    imports = sorted([f"from {package} import {name}", "from tfop.testing import check_op"])
    exports = sorted([name, "lite_delegate"])
    values = {
        "name": name,
        "library": library,
        "exports": "".join(f"    {each},\n" for each in exports),
        "quoted_exports": ", ".join(f'"{each}"' for each in exports),
        "package": package,
        "op": op,
        "function": names.python_function(op),
        "camel": names.camel_case(name),
        "scope": "_".join([*dict.fromkeys([package.replace(".", "_"), name]), "op"]),
        "guard": f"{package}_CC_KERNELS_{name}_H_".upper().replace(".", "_"),
        "imports": "\n".join(imports),
        "more_arguments": "".join(f"\n    {each} = True," for each in frameworks),
    }
    files = dict.fromkeys(_EMPTY_FILES, b"")
    # A later folder's file replaces an earlier one's.
    for folder in ("package", *folders):
        files |= render(folder, **values)
    return files


def _rewrapped(project: Project, files: dict[str, bytes]) -> dict[str, bytes]:
    """A long name can overfill a line. Before `make setup`, there is no formatter to mend it."""
    formatters = {
        (".cc", ".h"): linters.clang_format(project, "-i"),
        (".py",): linters.ruff(project, "format", "--no-cache"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        paths = {name: Path(scratch, name) for name in files}
        for name, path in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[name])
        for suffixes, (program, *options) in formatters.items():
            chosen = [path for path in paths.values() if path.suffix in suffixes]
            succeeds([project.venv / "bin" / program, *options, *chosen], cwd=project.root)
        return {name: path.read_bytes() for name, path in paths.items()}


def _check_against_tensorflow(project: Project, name: str, place: Place) -> None:
    """Asks the project's TensorFlow, if it has one. The build checks the name in any case."""

    def installed() -> Path:
        pythons = (Path(sys.executable), project.venv / "bin/python")
        return next(python for python in pythons if has_module(python, "tensorflow"))

    with suppress(StopIteration):
        python = project.settings(keep_saved=True, python=installed).python
        names.check_is_free_in(python, name, place.top.name if place.is_new_top else "")


def _add_files(
    changes: Changes, place: Place, name: str, module: str, files: dict[str, bytes]
) -> None:
    """The op's function is in `module`."""
    folder, init = changes.root / place.folder, place.folder / "__init__.py"
    if (source := changes.read(init)) is not None:
        changes.write(init, with_export(init, source, module, name))
        del files["__init__.py"], files["py.typed"]
    for taken in ("python.py", f"{name}.py", name, *(files.keys() - set(_EMPTY_FILES))):
        if os.path.lexists(folder / taken):
            raise UserError(
                f"{place.folder / taken} exists already. Choose another name or package."
            )
    for path, content in files.items():
        if not (folder / path).exists():
            changes.write(place.folder / path, content)


def _say_what_is_next(project: Project, name: str, place: Place, cuda: bool) -> None:
    print("Next:")
    if not system.IS_LINUX:
        print(f"  pip install .\n  python {place.folder / f'python/ops/{name}_ops_test.py'}")
        return
    if not (project.venv / "bin/bazel").exists():
        print(f"  {project.make} setup && {project.activation}")
    if cuda or not project.bazelrc.exists():
        print("  ./configure.sh" + ("   # TF_NEED_CUDA=1 adds the CUDA kernel" if cuda else ""))
    print(f"  bazel test //{place.folder}:all   # or, without Bazel: {project.make} {name}_test")
    if cuda:
        print(f"  bazel test --config=simulated_gpu //{place.folder}:all   # needs no GPU or nvcc")
    print(f"  {project.make} test   # runs every test")
    print(f"  {project.command} compile-commands   # for your editor")


def new_op(
    project: Project,
    name: str,
    abi: str | None,
    cuda: bool,
    package: str | None,
    frameworks: Sequence[str] = (),
) -> None:
    abi = abi or ("native" if cuda else "portable")
    if frameworks and abi == "native":
        raise UserError(
            f"Only a portable op runs in {op_rules.OTHER_FRAMEWORKS[frameworks[0]]}. "
            f"Pass --abi portable, or leave out --{frameworks[0]}."
        )
    folders = [abi]
    if cuda:
        folders.append(_CUDA_TEMPLATES[abi])
    names.check_spelling(name)
    names.check_package_spelling(name if package is None else package)
    namespace = project.config.op_namespace
    op = ">".join(filter(None, [namespace, names.camel_case(name)]))
    with exclusive(project.root):
        names.check_op_is_free(project.root, name)
        place = find_place(project.root, package or name, may_exist=package is not None)
        if place.is_new_top:
            names.check_top_package_is_free(place.top.name)
        changes = Changes(project.root)
        library = (abi == "portable" and library_to_join(changes, place)) or name
        made = package_files(name, library, place.package, op, folders, frameworks)
        files = _rewrapped(project, made)
        if library == name:
            change_shipped(changes, add=[f"//{place.folder.as_posix()}:{name}_py"])
            add_to_build_files(project, changes, place, name, files.pop("BUILD"))
        else:  # The library has its snapshot already.
            add_to_library(changes, place, library, files.pop("BUILD"))
            del files[op_rules.paths_of(name, "").snapshot]
        paths = op_rules.paths_of(library, "")
        module = Path(paths.functions if abi == "portable" else paths.wrapper).stem
        _add_files(changes, place, name, module, files)
        for framework in frameworks:
            add_for_tests(project, changes, framework)
        _check_against_tensorflow(project, name, place)
        edited = {path for path in changes.written if (project.root / path).exists()}
        changes.apply()

    print(f"Wrote the op {op}, which squares its input. Call it as {place.package}.{name}(x).")
    for path in sorted(path for path, content in changes.written.items() if content):
        print(f"  {path}{' (edited)' * (path in edited)}")
    if not namespace:
        print("An op-namespace under [tool.tfop] keeps the names of later ops from clashing.")
    _say_what_is_next(project, name, place, cuda)
