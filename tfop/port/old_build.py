"""Mends BUILD and .bzl files that were written for tensorflow/custom-op or tensorflow/addons."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from tfop.port.cpp import Note
from tfop.project.build_edits import span, spliced, with_load, without
from tfop.project.build_file import BuildFile

_CUDA_MACROS = "@local_config_cuda//cuda:build_defs.bzl"
_SYSTEMS = "android|freebsd|ios|linux|openbsd|osx|windows"
_MOVED = {
    rf"@bazel_tools//platforms:({_SYSTEMS})": r"@platforms//os:\1",
    r"@bazel_tools//platforms:(\w+)": r"@platforms//cpu:\1",
    r"@cub_archive//:cub": "@local_config_cuda//cuda:cub",
}
# The build takes the first two from TensorFlow, and gives nvcc its sources itself.
OUTDATED_FLAG = re.compile(r"--?std=(c|gnu)\+\+(0x|1[147yz])|-D_GLIBCXX_USE_CXX11_ABI=\d|-x cuda")
_PROVIDED = ("bazel_tools", "cc_packages", "platforms", "tensorflow_custom_ops")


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


def mended(file: BuildFile) -> bytes:
    # Without these, a CUDA source is meant for the host's compiler, as in a kernel's test.
    is_for_nvcc = re.search(rb"-x cuda|-nvcc_options", file.source)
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


def notes(path: Path, file: BuildFile, defined: Collection[str]) -> list[Note]:
    """`defined` holds the repositories that the WORKSPACE file names itself."""
    found: dict[str, Note] = {}
    for node, text in sorted(_strings(file.tree), key=lambda pair: pair[0].lineno):
        name = match[1] if (match := re.match(r"@([\w.-]+)//", text)) else None
        if name and not (name in (*_PROVIDED, *defined) or re.match("local_config_|rules_", name)):
            message = (
                f"Nothing defines @{name}, so the targets that use it do not build. TensorFlow, "
                "Eigen, Abseil and protobuf are in @local_config_tf//:libtensorflow_framework. "
                "Take another library from cc-packages."
            )
            found.setdefault(name, Note(path, node.lineno, message))
    return list(found.values())


def missing_sources(path: Path, file: BuildFile) -> list[Note]:
    keywords = [each for call in file.statements for each in call.keywords]
    made = {text for each in keywords if each.arg in ("out", "outs") for _, text in _strings(each)}
    return [
        Note(path, node.lineno, f"{text} does not exist. Mend the name, or remove its target.")
        for each in keywords
        if each.arg == "srcs" and ast.unparse(each).count("glob(") == 0
        for node, text in _strings(each)
        if re.fullmatch(r"[\w/.-]+\.(py|cc|cpp|cu|h)", text)
        and not (text in made or (file.path.parent / text).exists())
    ]


def needs_tensorflows_source(file: BuildFile) -> bool:
    return bool(re.search(rb"""load\(\s*["'](@\w+)?//tensorflow:tensorflow\.bzl""", file.source))


def builds_a_library(source: bytes) -> bool:
    return bool(re.search(rb"""\.so["']|linkshared|custom_op|alwayslink""", source))


def packages_to_ship(package: Path, file: BuildFile) -> list[str]:
    """For each op library, names the nearest py_library that has it and an __init__.py."""
    texts = {
        name: ast.unparse(call)
        for call in file.statements
        if ast.unparse(call.func) == "py_library" and (name := file.name_of(call))
    }

    def nearest(names: list[str]) -> str:
        for name in names:
            if re.search(r"'__init__\.py'|glob\(", texts[name]):
                return name
            names += [n for n, text in texts.items() if f":{name}'" in text and n not in names]
        return names[0]

    holders = (name for name, text in texts.items() if ".so'" in text)
    return [f"//{'/'.join(package.parts)}:{name}" for name in {nearest([n]) for n in holders}]
