"""Mends BUILD and .bzl files that were written for tensorflow/custom-op or tensorflow/addons."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.port.cpp import Note
from tfop.port.library import OldLibrary
from tfop.port.recipes.bazel import IN_TENSORFLOW, PROVIDED, repository_of
from tfop.project.build_edits import span, spliced, with_labels, with_load, without
from tfop.project.build_file import BuildFile
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import shipping_call
from tfop.project.shipping import root_file
from tfop.project.targets import TENSORFLOW

_WHEEL_SUPPORT = "//tf:wheel_support"
_CUDA_MACROS = "@local_config_cuda//cuda:build_defs.bzl"
_SYSTEMS = "android|freebsd|ios|linux|openbsd|osx|windows"
_MOVED = {
    rf"@bazel_tools//platforms:({_SYSTEMS})": r"@platforms//os:\1",
    r"@bazel_tools//platforms:(\w+)": r"@platforms//cpu:\1",
    r"@cub_archive//:cub": "@local_config_cuda//cuda:cub",
}
# The build takes the first two from TensorFlow, and gives nvcc its sources itself.
OUTDATED_FLAG = re.compile(r"--?std=(c|gnu)\+\+(0x|1[147yz])|-D_GLIBCXX_USE_CXX11_ABI=\d|-x cuda")


def _strings(node: ast.AST) -> Iterator[tuple[ast.Constant, str]]:
    for each in ast.walk(node):
        if isinstance(each, ast.Constant) and isinstance(each.value, str):
            yield each, each.value


def _compiles_cuda(call: ast.Call) -> bool:
    sources = " ".join(ast.unparse(each.value) for each in call.keywords if each.arg == "srcs")
    return ast.unparse(call.func) in ("cc_library", "native.cc_library") and bool(
        re.search(r"\.cu\b|(cuda|gpu)_srcs", sources)
    )


def _unwanted(file: BuildFile) -> list[ast.expr]:
    binaries = [call for call in file.all_calls if ast.unparse(call.func).endswith("cc_binary")]
    for_the_cpu = {node for call in binaries for node, _ in _strings(call)}
    lists = (node for node in ast.walk(file.tree) if isinstance(node, ast.List))
    return [
        item
        for each in lists
        for item in each.elts
        if isinstance(item, ast.Constant) and isinstance(flag := item.value, str)
        if OUTDATED_FLAG.fullmatch(flag)
        or (flag.startswith("-nvcc_options") and item in for_the_cpu)
    ]


def is_bazels(path: Path) -> bool:
    return path.name in BUILD_FILE_NAMES or path.suffix == ".bzl"


def _with_our_tensorflow(file: BuildFile) -> bytes:
    """Maps the labels of TensorFlow and of what it holds. Bazel refuses a label that repeats."""
    firsts, repeats = [], []
    for each in (node for node in ast.walk(file.tree) if isinstance(node, ast.List)):
        labels = [(node, text) for node, text in _strings(each) if node in each.elts]
        found = [x for x, text in labels if IN_TENSORFLOW.fullmatch(text) and ".bzl" not in text]
        has_ours = any(text == TENSORFLOW for _, text in labels)
        firsts += [] if has_ours else found[:1]
        repeats += found if has_ours else found[1:]
    source = file.source
    for node in sorted(firsts + repeats, key=lambda each: (-each.lineno, -each.col_offset)):
        is_first = node in firsts
        source = (
            spliced(source, span(source, node), f'"{TENSORFLOW}"')
            if is_first
            else without(source, [node])
        )
    return source


def mended(file: BuildFile) -> bytes:
    # Without these, a CUDA source is meant for the host's compiler, as in a kernel's test.
    is_for_nvcc = re.search(rb"-x cuda|-nvcc_options", file.source)
    file = BuildFile(file.path, source=_with_our_tensorflow(file))
    source = without(file.source, _unwanted(file))
    file = BuildFile(file.path, source=source)
    calls = filter(_compiles_cuda, file.all_calls if is_for_nvcc else [])
    edits = [(call.func, "cuda_cc_library") for call in calls]
    has_cuda = bool(edits)
    for node, text in _strings(file.tree):
        if pattern := next((each for each in _MOVED if re.fullmatch(each, text)), None):
            edits.append((node, f'"{re.sub(pattern, _MOVED[pattern], text)}"'))
    for old, new in sorted(edits, key=lambda edit: (-edit[0].lineno, -edit[0].col_offset)):
        source = spliced(source, span(source, old), new)
    if has_cuda:
        return with_load(BuildFile(file.path, source=source), _CUDA_MACROS, ["cuda_cc_library"])
    return source


def mended_files(library: OldLibrary, files: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Returns all of `files`, with those of Bazel mended."""
    found = dict(files)
    for path in filter(is_bazels, files):
        with suppress(UserError):
            found[path] = mended(BuildFile(library.changes.root / path, source=files[path]))
    return found


def _unknown_repositories(path: Path, file: BuildFile, defined: Collection[str]) -> list[Note]:
    found: dict[str, Note] = {}
    for node, text in sorted(_strings(file.tree), key=lambda pair: pair[0].lineno):
        name = repository_of(text)
        if re.match(r"@[\w.-]+//", text) and not (PROVIDED.fullmatch(text) or name in defined):
            message = (
                f"Nothing defines @{name}, so the targets that use it do not build. The wheel "
                "needs none of those. To keep them, take that library from cc-packages."
            )
            found.setdefault(name, Note(path, node.lineno, message))
    return list(found.values())


def mend(library: OldLibrary, defined: Collection[str]) -> list[Note]:
    """`defined` holds the repositories that the WORKSPACE file names itself."""
    notes = []
    for path in filter(is_bazels, library.files):
        with suppress(UserError):  # It may be a template.
            file = BuildFile(library.changes.root / path, source=library.read(path))
            library.changes.write(path, source := mended(file))
            notes += _unknown_repositories(path, BuildFile(file.path, source=source), defined)
    return notes


def mend_shipping_rule(changes: Changes) -> list[str]:
    """The old script took the files of setuptools from its data. Returns what it ships."""

    def read() -> tuple[BuildFile, ast.Call]:
        file = root_file(changes)
        return file, shipping_call(file)

    file, call = read()
    name = file.path.name
    if _WHEEL_SUPPORT not in ast.unparse(call):
        data = file.arguments(call).get("data")
        items = data.elts if isinstance(data, ast.List) else []
        files = [each for each in items if not re.match("'(//|:|@)", ast.unparse(each))]
        changes.write(
            name, without(file.source, [each for each in files if isinstance(each, ast.Constant)])
        )
        file, call = read()
        if script := file.arguments(call).get("srcs"):
            changes.write(
                name, spliced(file.source, span(file.source, script), '["build_pip_pkg.sh"]')
            )
        changes.write(name, with_labels(*read(), "deps", [_WHEEL_SUPPORT]))
    file, call = read()
    return re.findall(
        r"'((?://|:)[^']*)'", ast.unparse(file.arguments(call).get("data", call.func))
    )
