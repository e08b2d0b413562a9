"""Writes a custom_op for each op library."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tfop.base.changes import Changes
from tfop.port import marks
from tfop.port.library import OldLibrary
from tfop.port.new_package import python_name
from tfop.port.recipes.targets import Target
from tfop.port.survey import Survey
from tfop.project.build_edits import merged
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.targets import CC_PACKAGES

_LOAD = 'load("//tf:defs.bzl", "custom_op")\n'
_LOAD_IF_CUDA = 'load("@local_config_cuda//cuda:build_defs.bzl", "if_cuda")\n'
_NOT_DATA = re.compile(
    r"\..*|BUILD.*|Makefile|CMakeLists.txt|.*\.(py[ci]?|so|o|a|sh|md|cmake|ipynb|bzl|proto)|.*\.so\..*"
)
_LARGEST_DATA = 1 << 20
# These macros and libraries belong to a build with CUDA.
_FOR_CUDA = re.compile(
    r"(?i)-D(?!\w*(NO|WITHOUT|DISABLE)_?(CUDA|GPU))\w*(CUDA|GPU).*|-l(cu(blas|dnn|fft|rand|solver|sparse)|nv).*"
)


def _list(values: Iterable[object]) -> str:
    items = [json.dumps(str(value), ensure_ascii=False) for value in values]
    if len(items) < 2:
        return "".join(f"[{item}]" for item in items)
    return "[\n" + "".join(f"        {item},\n" for item in items) + "    ]"


def _choice(target: Target, words: Mapping[Any, str]) -> str:
    """Lists the words of sources or flags, each for the builds that it belongs to."""
    on = [x for x in words if x in target.with_cuda or _FOR_CUDA.fullmatch(str(x))]
    off = [x for x in words if x in target.without_cuda]
    on = [each for each in on if each not in off]
    always, if_on, if_off = (
        _list(words[each] for each in items)
        for items in ([x for x in words if x not in on + off], on, off)
    )
    branches = ", ".join([if_on or "[]", if_off] if if_off else [if_on])
    return " + ".join(filter(None, [always, branches and f"if_cuda({branches})"]))


def _flags(target: Target, flags: list[str]) -> str:
    return _choice(target, {flag: shlex.quote(flag).replace("$", "$$") for flag in flags})


def _rule(library: OldLibrary, name: str, target: Target, folder: Path, data: set[Path]) -> str:
    def files(paths: Iterable[Path]) -> str:
        return _list(sorted(each.relative_to(folder).as_posix() for each in paths))

    cuda = set(filter(library.is_for_nvcc, target.sources))
    # Only an op that has CUDA sources finds CUDA's headers.
    summaries = {each: library.summaries[each] for each in target.sources}
    cuda = cuda or {x for x, of in summaries.items() if of.includes_cuda and of.always_needs_cuda}
    includes = [f"-I{each.as_posix()}" for each in target.include_folders]
    openmp = [flag for flag in target.copts if flag == "-fopenmp"]
    arguments = {
        "name": json.dumps(name),
        "srcs": _choice(
            target,
            {
                x: x.relative_to(folder).as_posix()
                for x in sorted({*target.sources, *target.protos} - cuda)
            },
        ),
        "hdrs": files(target.headers),
        "copts": _flags(target, [*includes, *target.copts]),
        "cuda_copts": _flags(target, target.cuda_copts if cuda else []),
        "cuda_srcs": files(cuda),
        "data": files(data),
        "library": json.dumps(target.output.relative_to(folder).as_posix(), ensure_ascii=False),
        "linkopts": _flags(
            target, [*openmp, *(f"-l{each}" for each in target.machines_libraries())]
        ),
        "deps": _list(sorted([*target.deps, *(CC_PACKAGES + x for x in target.packages())])),
    }
    lines = "".join(f"    {key} = {value},\n" for key, value in arguments.items() if value)
    return marks.marked(f"custom_op(\n{lines})\n", target.recipe and library.now_at(target.recipe))


def _data(survey: Survey, *, has_backend: bool) -> set[Path]:
    """Returns the files to ship that no custom_op ships by itself, and no backend."""
    library, shipping = survey.library, survey.shipping
    own = {shipping.top_of(each.output) for each in survey.targets} - {None, Path()}
    found = {each for each in survey.for_new_rules if shipping.top_of(each) not in own}
    if has_backend:
        return {each for each in found if shipping.top_of(each) is None}
    return found | {
        each
        for each in library.files
        if any(top and each.is_relative_to(top) for top in own)
        and not (each in library.summaries or _NOT_DATA.fullmatch(each.name))
        and not any(part.endswith(".so.runtime") for part in each.parts)
        and (library.changes.root / each).stat().st_size <= _LARGEST_DATA
    }


def folder_for(survey: Survey) -> Path:
    """Returns the folder of the BUILD file, which is above all that its rules name."""
    folders = [each.parent for target in survey.targets for each in target.files]
    for path in (*survey.for_new_rules, *(each.output for each in survey.targets)):
        top = survey.shipping.top_of(path)
        folders.append(path.parent if top is None else top)
    return Path(os.path.commonpath(folders))


def _rules(survey: Survey, folder: Path, *, has_backend: bool) -> dict[str, str]:
    data, rules = _data(survey, has_backend=has_backend), dict[str, str]()
    for target in survey.targets:
        name = python_name(re.sub(r"^lib|_ops?$", "", target.output.stem))
        names = (name, *(f"{name}_{number}" for number in range(2, 9999)))
        name = next(each for each in names if each not in {*survey.names_taken, *rules})
        rules[name] = _rule(survey.library, name, target, folder, set() if rules else data)
    return rules


def _ignore(changes: Changes, library: Path) -> None:
    """The pattern also takes the library's record and its loader."""
    pattern = "/" + re.sub(r"([*?[\\])", r"\\\1", library.as_posix()) + "*"
    if pattern.encode() not in (changes.read(".gitignore") or b"").splitlines():
        changes.append(".gitignore", f"{pattern}\n")


def label_of(folder: Path, name: str) -> str:
    return f"//{'/'.join(folder.parts)}:{name}_py"


def remove(changes: Changes, rules: Iterable[marks.MarkedRule]) -> None:
    for rule in rules:
        pattern = rb"(\r?\n){0,2}" + re.escape(rule.text)
        changes.write(rule.file, rest := re.sub(pattern, b"", changes.read(rule.file) or b""))
        if re.fullmatch(rb"(load\(.*\)|\s)*", rest):
            changes.remove(rule.file)


def write(survey: Survey, *, has_backend: bool) -> list[str]:
    """Replaces the rules of an earlier port that differ. Returns the labels to ship."""
    changes, folder = survey.library.changes, folder_for(survey)
    had_data = any(b" data = " in each.text for each in survey.earlier_rules)
    rules = _rules(survey, folder, has_backend=has_backend and not had_data)
    file = next(filter(changes.exists, (folder / x for x in BUILD_FILE_NAMES)), folder / "BUILD")
    digests = {name: marks.digest_in(text.encode()) for name, text in rules.items()}
    same = [
        x
        for x in survey.earlier_rules
        if x.file == file and digests.get(x.name) == marks.digest_in(x.text)
    ]
    remove(changes, (each for each in survey.earlier_rules if each not in same))
    if new := [text for name, text in rules.items() if name not in {each.name for each in same}]:
        text = "\n".join([_LOAD, *new])
        addition = ((_LOAD_IF_CUDA if "if_cuda(" in text else "") + text).encode()
        before = changes.read(file)
        changes.write(file, merged(changes.root / file, before, addition) if before else addition)
    for target in survey.targets:
        _ignore(changes, target.output)
    return [label_of(folder, name) for name in rules]
