"""The ops that the BUILD files describe, as tf/defs.bzl reads them."""

from __future__ import annotations

import ast
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tfop.base.errors import UserError
from tfop.project.build_file import BuildFile, build_file_in
from tfop.project.packages import python_files, top_folder

_FILE_ARGUMENTS = ("srcs", "hdrs", "cuda_srcs", "xla_srcs", "data")
_FLAG_ARGUMENTS = ("copts", "cuda_copts", "linkopts")
_OTHER_ARGUMENTS = ("name", "abi", "lite", "package", "deps", "py_deps", "visibility")
# Every op gets these anyway.
_IMPLIED_DEPS = ("@local_config_tf//:tf_header_lib", "@local_config_tf//:libtensorflow_framework")
_IMPLIED_PORTABLE_DEPS = ("//portable:op", "@tensorflow_custom_ops//portable:op")


@dataclass(frozen=True)
class Op:
    """One custom_op. Its paths are relative to the root of the project."""

    name: str
    package: Path
    srcs: list[Path]
    hdrs: list[Path] = field(default_factory=list)
    cuda_srcs: list[Path] = field(default_factory=list)
    data: list[Path] = field(default_factory=list)
    copts: list[str] = field(default_factory=list)
    cuda_copts: list[str] = field(default_factory=list)
    linkopts: list[str] = field(default_factory=list)
    py_deps: list[Op] = field(default_factory=list)
    abi: str = "native"
    xla_srcs: list[Path] = field(default_factory=list)
    lite: bool = False
    import_name: str = ""  # The argument `package`.
    borrowed: list[Path] = field(default_factory=list)  # Of each python_package in py_deps.

    @property
    def library(self) -> Path:
        return self.package / f"python/ops/_{self.name}_ops.so"

    @property
    def delegate(self) -> Path:
        return self.package / f"{self.name}_lite.so"

    @property
    def test(self) -> Path:
        return self.package / f"python/ops/{self.name}_ops_test.py"

    @property
    def snapshot(self) -> Path:
        return self.package / f"python/ops/{self.name}_ops.pbtxt"

    def package_files(self, root: Path) -> list[Path]:
        """The files to ship that need no building."""
        return python_files(root, self.package) + self.data + self.borrowed

    def import_root(self, root: Path) -> Path:
        return root / top_folder(root, self.package, self.import_name).parent


def ignored_folders(root: Path) -> set[Path]:
    ignore = root / ".bazelignore"
    lines = ignore.read_text("utf-8-sig", "replace").splitlines() if ignore.exists() else []
    return {root / line.strip() for line in lines if line.strip()}


def build_files(root: Path) -> Iterator[Path]:
    ignored = ignored_folders(root)
    for folder, subfolders, files in os.walk(root):
        wanted = (n for n in subfolders if n[0] != "." and Path(folder, n) not in ignored)
        subfolders[:] = [] if "pyvenv.cfg" in files else sorted(wanted)
        if build_file := build_file_in(Path(folder)):
            yield build_file


def op_folders(root: Path) -> Iterator[Path]:
    """Yields each folder whose BUILD file may hold a custom_op."""
    return (file.parent for file in build_files(root) if b"custom_op(" in file.read_bytes())


class Workspace:
    def __init__(self, root: Path, *, cuda: bool = False, ignore_deps: bool = False) -> None:
        self._root = root
        self._cuda = cuda
        self._ignore_deps = ignore_deps

    def find(self, name: str) -> Op:
        return self._op(*self._find_call(name), ())

    def package_of(self, name: str) -> Path:
        """Also of an op that only Bazel can build."""
        return self._find_call(name)[0].path.parent.relative_to(self._root)

    def top_folders(self) -> dict[Path, Path]:
        """The top-level package of each op's folder, also where only Bazel can build the op."""
        found = {}
        for file, _, call in self._calls([]):
            folder = file.path.parent.relative_to(self._root)
            found[folder] = top_folder(self._root, folder, _import_name(file, call, folder))
        return found

    def declared(self) -> list[tuple[Path, str]]:
        """The package and the name of each custom_op whose name make can read."""
        return [
            (file.path.parent.relative_to(self._root), name) for file, name, _ in self._calls([])
        ]

    def _calls(self, unreadable: list[UserError]) -> Iterator[tuple[BuildFile, str, ast.Call]]:
        for folder in op_folders(self._root):
            try:
                file = self._read(folder)
                calls = self._op_calls(file)
            except UserError as error:
                unreadable.append(error)
            else:
                yield from ((file, name, call) for name, call in calls.items())

    def _find_call(self, name: str) -> tuple[BuildFile, ast.Call]:
        unreadable: list[UserError] = []  # They matter only if the op is not elsewhere.
        calls = list(self._calls(unreadable))
        found = [(file, call) for file, each, call in calls if each == name]
        if len(found) > 1:
            places = " and ".join(str(file.path.relative_to(self._root)) for file, _ in found)
            raise UserError(f"{places} each have a custom_op named {name}. Rename one.")
        if found:
            return found[0]
        if unreadable:
            raise unreadable[0]
        known = ", ".join(each for _, each, _ in calls)
        fix = f"Use: {known}." if known else "Add one with `tfop new NAME`."
        raise UserError(f"No BUILD file has a custom_op named {name!r}. {fix}")

    def shipping_rule(self) -> tuple[BuildFile, ast.Call]:
        file = self._read(self._root)
        for call in file.calls("sh_binary"):
            if file.name_of(call) == "build_pip_pkg":
                return file, call
        raise UserError(
            "BUILD has no sh_binary named build_pip_pkg, which lists what to ship. "
            "Add it, as docs/how-to/existing-project.md shows."
        )

    def shipped(self) -> list[Op]:
        """The ops that the root BUILD file lists."""
        file, call = self.shipping_rule()
        labels = file.strings(file.arguments(call).get("data"))
        return [self._op_of_label(file, call, label, ()) for label in labels]

    def _read(self, folder: Path) -> BuildFile:
        path = build_file_in(folder)
        if path is None:
            raise UserError(f"{folder} has no BUILD file. Create it, or mend the label.")
        return BuildFile(path, cuda=self._cuda)

    def _op_calls(self, file: BuildFile) -> dict[str, ast.Call]:
        calls = {}
        for call in file.calls("custom_op"):
            name = file.name_of(call)
            if not (name.isascii() and name.isidentifier()):
                raise file.error(
                    call,
                    f"custom_op's name is {name!r}, but it names a Python module. "
                    'Use letters, digits and underscores, as in "my_op".',
                )
            calls[name] = call
        return calls

    def _op_of_label(
        self, source: BuildFile, node: ast.Call, label: str, chain: tuple[str, ...]
    ) -> Op:
        if match := re.fullmatch(r"(?://([^:]+))?:(\w+)_py", label):
            file = self._read(self._root / match[1]) if match[1] else source
            calls = self._op_calls(file)
            for name in (match[2], match[2].removesuffix("_ops")):
                if name in calls:
                    return self._op(file, calls[name], chain)
        raise source.refuse(node, f"{label}, which is not the Python library of a custom_op")

    def _python_package(self, source: BuildFile, label: str) -> list[Path] | None:
        """The files of the label's python_package, or None if it names something else."""
        match = re.fullmatch(r"(?://([^:]+))?(?::(.+))?", label)
        folder = self._root / match[1] if match and match[1] else source.path.parent
        if not match or not build_file_in(folder):
            return None
        file = self._read(folder)
        for call in file.calls("python_package"):
            if file.name_of(call) == (match[2] or folder.name):
                data = file.strings(file.arguments(call).get("data"))
                files = [self._file(file, call, each) for each in data]
                return python_files(self._root, folder.relative_to(self._root)) + files
        return None

    def _file(self, file: BuildFile, call: ast.Call, label: str) -> Path:
        return file.path.parent.relative_to(self._root) / _file_name(file, call, label)

    def _op(self, file: BuildFile, call: ast.Call, chain: tuple[str, ...]) -> Op:
        """Reads one call. `chain` holds the ops that led here, as two may need each other."""
        arguments = file.arguments(call)
        for argument in ("deps", "py_deps", "data") if self._ignore_deps else ():
            arguments.pop(argument, None)
        _check_can_honour(file, call, arguments)
        name = file.string(arguments["name"])
        package = file.path.parent.relative_to(self._root)
        for needed in ("__init__.py", f"python/ops/{name}_ops.py"):
            if not (self._root / package / needed).is_file():
                raise file.error(
                    call,
                    f"custom_op {name!r} needs {package / needed}. "
                    "Create it, as the tutorials show.",
                )
        srcs, hdrs, cuda_srcs, xla_srcs, data = (
            [self._file(file, call, label) for label in file.strings(arguments.get(argument))]
            for argument in _FILE_ARGUMENTS
        )
        if not srcs:
            raise file.error(call, f"custom_op {name!r} has no srcs. List its C++ sources.")
        copts, cuda_copts, linkopts = (
            [w for flag in file.strings(arguments.get(argument)) for w in _words(file, call, flag)]
            for argument in _FLAG_ARGUMENTS
        )
        this = f"{package}:{name}"
        labels = [] if this in chain else file.strings(arguments.get("py_deps"))
        py_deps, borrowed = [], []
        for label in labels:
            if (files := self._python_package(file, label)) is None:
                py_deps.append(self._op_of_label(file, call, label, (*chain, this)))
            else:
                borrowed += files
        abi = _abi(file, call, arguments)
        if abi == "portable" and (cuda_srcs or cuda_copts):
            raise file.error(
                call,
                f"custom_op {name!r} has CUDA arguments, but a portable op runs only on the CPU. "
                'For CUDA, set abi = "native".',
            )
        if abi == "portable" and xla_srcs:
            raise file.error(
                call,
                f"custom_op {name!r} has xla_srcs, but TensorFlow's C API does not reach XLA. "
                'For XLA, set abi = "native".',
            )
        lite = "lite" in arguments and file.boolean(arguments["lite"])
        if lite and abi != "portable":
            raise file.error(
                call,
                f"custom_op {name!r} has lite = True, but only a portable op runs in TFLite. "
                'Write it with portable/op.h, and set abi = "portable".',
            )
        return Op(
            *(name, package, srcs, hdrs, cuda_srcs, data, copts, cuda_copts, linkopts),
            py_deps=py_deps,
            abi=abi,
            xla_srcs=xla_srcs,
            lite=lite,
            import_name=_import_name(file, call, package),
            borrowed=borrowed,
        )


def _import_name(file: BuildFile, call: ast.Call, folder: Path) -> str:
    name = file.string(file.arguments(call).get("package", ast.Constant("")))
    if name and not f"/{folder}".endswith("/" + name.replace(".", "/")):
        raise file.error(
            call,
            f"custom_op's package is {name!r}, but its folder is {folder}. "
            'Name the last folders of that path, as in "acme.ops" for src/acme/ops.',
        )
    return name


def _abi(file: BuildFile, call: ast.Call, arguments: dict[str, ast.expr]) -> str:
    abi = file.string(arguments["abi"]) if "abi" in arguments else "native"
    if abi not in ("native", "portable"):
        raise file.error(call, f'custom_op\'s abi is {abi!r}. Use "native" or "portable".')
    return abi


def _check_can_honour(file: BuildFile, call: ast.Call, arguments: dict[str, ast.expr]) -> None:
    for argument, value in arguments.items():
        if argument not in (*_FILE_ARGUMENTS, *_FLAG_ARGUMENTS, *_OTHER_ARGUMENTS):
            raise file.error(
                value, f"custom_op has no argument {argument}. See docs/reference/commands.md."
            )
    implied = _IMPLIED_DEPS if _abi(file, call, arguments) == "native" else _IMPLIED_PORTABLE_DEPS
    for dep in file.strings(arguments.get("deps")):
        if dep not in implied:
            raise file.refuse(arguments["deps"], f"{dep} in deps")
    for package in file.calls("package"):
        if "features" in file.arguments(package):
            raise file.refuse(package, "features in package()")


def _file_name(file: BuildFile, call: ast.Call, label: str) -> Path:
    if label.startswith(("//", "@")):
        raise file.refuse(call, f"{label}, which is outside the op's folder")
    name = Path(label.removeprefix(":"))
    if name.is_absolute() or ".." in name.parts:
        raise file.error(call, f"{label} is outside the op's folder. Move the file into it.")
    if not (file.path.parent / name).is_file():
        raise file.refuse(call, f"{label}, which is not a file. Mend the name if it should be")
    return name


def _words(file: BuildFile, call: ast.Call, flag: str) -> list[str]:
    """Splits a flag as Bazel does."""
    if "$" in flag.replace("$$", ""):
        raise file.refuse(call, f"the make variable in {flag}")
    try:
        return shlex.split(flag.replace("$$", "$"))
    except ValueError:
        raise file.error(call, f"The flag {flag} has an open quote. Close it.") from None


def with_dependencies(ops: list[Op]) -> list[Op]:
    found: dict[Path, Op] = {}
    for op in ops:
        for each in [op, *with_dependencies(op.py_deps)]:
            found.setdefault(each.library, each)
    return list(found.values())


def abi_of(ops: list[Op]) -> str:
    """The ABI that limits which TensorFlow can serve them all."""
    return "portable" if ops and all(op.abi == "portable" for op in ops) else "native"


def shipped_abi(root: Path) -> str | None:
    """That of the wheel's ops, or None if only Bazel can tell."""
    try:
        return abi_of(with_dependencies(Workspace(root).shipped()))
    except UserError:
        return None
