"""The ops that the BUILD files describe, as tf/defs.bzl reads them."""

from __future__ import annotations

import ast
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tfop.errors import UserError
from tfop.make.build_file import BuildFile, build_file_in, glob
from tfop.paths import ROOT

LOADER = "python/ops/_op_loader.py"
LITE_LOADER = "python/ops/_lite_loader.py"
_FILE_ARGUMENTS = ("srcs", "hdrs", "cuda_srcs", "xla_srcs", "data")
_FLAG_ARGUMENTS = ("copts", "cuda_copts", "linkopts")
_OTHER_ARGUMENTS = ("name", "abi", "lite", "deps", "py_deps", "visibility")
# Every native op gets these anyway.
_IMPLIED_DEPS = ("@local_config_tf//:tf_header_lib", "@local_config_tf//:libtensorflow_framework")


@dataclass(frozen=True)
class Op:
    """One custom_op. Its paths are relative to the root of the checkout."""

    name: str
    package: Path
    srcs: list[Path]
    hdrs: list[Path]
    cuda_srcs: list[Path]
    data: list[Path]
    copts: list[str]
    cuda_copts: list[str]
    linkopts: list[str]
    py_deps: list[Op]
    abi: str = "native"
    xla_srcs: list[Path] = field(default_factory=list)
    lite: bool = False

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

    def package_files(self) -> list[Path]:
        """The files of the package that need no building."""
        found = glob(
            ROOT / self.package,
            ["**/*.py", "**/*.pyi", "py.typed"],
            ["**/*_test.py", LOADER, LITE_LOADER],
        )
        return [self.package / file for file in found] + self.data


def op_folders() -> Iterator[Path]:
    """Yields each folder whose BUILD file may hold a custom_op."""
    for folder, subfolders, _ in os.walk(ROOT):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        build_file = build_file_in(Path(folder))
        if build_file and b"custom_op(" in build_file.read_bytes():
            yield Path(folder)


class Workspace:
    def __init__(self, *, cuda: bool, ignore_deps: bool = False) -> None:
        self._cuda = cuda
        self._ignore_deps = ignore_deps

    def find(self, name: str) -> Op:
        return self._op(*self._find_call(name), ())

    def package_of(self, name: str) -> Path:
        """Also of an op that only Bazel can build."""
        return self._find_call(name)[0].path.parent.relative_to(ROOT)

    def declared(self) -> list[tuple[Path, str]]:
        """The package and the name of each custom_op whose name make can read."""
        return [(file.path.parent.relative_to(ROOT), name) for file, name, _ in self._calls([])]

    def _calls(self, unreadable: list[UserError]) -> Iterator[tuple[BuildFile, str, ast.Call]]:
        for folder in op_folders():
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
            places = " and ".join(str(file.path.relative_to(ROOT)) for file, _ in found)
            raise UserError(f"{places} each have a custom_op named {name}. Rename one.")
        if found:
            return found[0]
        if unreadable:
            raise unreadable[0]
        known = ", ".join(each for _, each, _ in calls)
        fix = f"Use: {known}." if known else "Add one with `python -m tfop new NAME`."
        raise UserError(f"No BUILD file has a custom_op named {name!r}. {fix}")

    def shipping_rule(self) -> tuple[BuildFile, ast.Call]:
        file = self._read(ROOT)
        for call in file.calls("sh_binary"):
            arguments = file.arguments(call)
            if "name" in arguments and file.string(arguments["name"]) == "build_pip_pkg":
                return file, call
        raise UserError("BUILD has no sh_binary named build_pip_pkg, which lists what to ship.")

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
            name = file.string(file.arguments(call).get("name", ast.Constant("")))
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
            file = self._read(ROOT / match[1]) if match[1] else source
            calls = self._op_calls(file)
            for name in (match[2], match[2].removesuffix("_ops")):
                if name in calls:
                    return self._op(file, calls[name], chain)
        raise source.refuse(node, f"{label}, which is not the Python library of a custom_op")

    def _op(self, file: BuildFile, call: ast.Call, chain: tuple[str, ...]) -> Op:
        """Reads one call. `chain` holds the ops that led here, as two may need each other."""
        arguments = file.arguments(call)
        for argument in ("deps", "py_deps", "data") if self._ignore_deps else ():
            arguments.pop(argument, None)
        _check_can_honour(file, call, arguments)
        name = file.string(arguments["name"])
        package = file.path.parent.relative_to(ROOT)
        for needed in ("__init__.py", f"python/ops/{name}_ops.py"):
            if not (ROOT / package / needed).is_file():
                raise file.error(
                    call,
                    f"custom_op {name!r} needs {package / needed}. "
                    "Create it, as the tutorials in docs/ show.",
                )
        srcs, hdrs, cuda_srcs, xla_srcs, data = (
            [_file(file, call, label) for label in file.strings(arguments.get(argument))]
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
        py_deps = [self._op_of_label(file, call, label, (*chain, this)) for label in labels]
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
        flags = (copts, cuda_copts, linkopts)
        return Op(name, package, srcs, hdrs, cuda_srcs, data, *flags, py_deps, abi, xla_srcs, lite)


def _abi(file: BuildFile, call: ast.Call, arguments: dict[str, ast.expr]) -> str:
    abi = file.string(arguments["abi"]) if "abi" in arguments else "native"
    if abi not in ("native", "portable"):
        raise file.error(call, f'custom_op\'s abi is {abi!r}. Use "native" or "portable".')
    return abi


def _check_can_honour(file: BuildFile, call: ast.Call, arguments: dict[str, ast.expr]) -> None:
    for argument, value in arguments.items():
        if argument not in (*_FILE_ARGUMENTS, *_FLAG_ARGUMENTS, *_OTHER_ARGUMENTS):
            raise file.error(value, f"custom_op has no argument {argument}. See docs/reference/commands.md.")
    implied = _IMPLIED_DEPS if _abi(file, call, arguments) == "native" else ("//portable:op",)
    for dep in file.strings(arguments.get("deps")):
        if dep not in implied:
            raise file.refuse(arguments["deps"], f"{dep} in deps")
    for package in file.calls("package"):
        if "features" in file.arguments(package):
            raise file.refuse(package, "features in package()")


def _file(file: BuildFile, call: ast.Call, label: str) -> Path:
    if label.startswith(("//", "@")):
        raise file.refuse(call, f"{label}, which is outside the op's folder")
    name = Path(label.removeprefix(":"))
    if name.is_absolute() or ".." in name.parts:
        raise file.error(call, f"{label} is outside the op's folder. Move the file into it.")
    if not (file.path.parent / name).is_file():
        raise file.refuse(call, f"{label}, which is not a file. Mend the name if it should be")
    return file.path.parent.relative_to(ROOT) / name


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


def shipped_abi() -> str | None:
    """That of the wheel's ops, or None if only Bazel can tell."""
    try:
        return abi_of(with_dependencies(Workspace(cuda=False).shipped()))
    except UserError:
        return None
