"""Reads the cc_library targets that an op depends on."""

from __future__ import annotations

import os
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from tfop.project.labels import Labels, Rule
from tfop.project.targets import (
    CC_PACKAGES,
    PORTABLE,
    TENSORFLOW,
    TENSORFLOW_HEADERS,
    Dependency,
    Library,
)

CPP_SUFFIXES = {".cc", ".cpp", ".cxx", ".c++", ".C"}
C_SUFFIX, PROTO_SUFFIX = ".c", ".proto"
HEADER_SUFFIXES = {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".cuh"}
_HONOURED = (
    *("srcs", "hdrs", "textual_hdrs", "deps", "alwayslink"),
    *("copts", "defines", "local_defines", "includes", "linkopts"),
)
# An op's library links its deps statically, whatever linkstatic says.
_WITHOUT_EFFECT = ("name", "visibility", "linkstatic", "licenses", "tags", "deprecation")


def check_sources(rule: Rule, argument: str, sources: list[Path]) -> None:
    for source in sources:
        if source.suffix not in {*CPP_SUFFIXES, C_SUFFIX, *HEADER_SUFFIXES}:
            what = f"{source} in {argument}, as it compiles only C and C++"
            if source.suffix == ".cu":
                what += ". Put CUDA sources in cuda_srcs"
            raise rule.refuse(argument, what)


class Libraries:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._read: dict[Rule | str, Dependency] = {}

    def deps_of(self, op: Rule) -> list[Dependency]:
        """Reads each library once, after its own deps, so that a chain may have any depth."""
        direct = self._direct_deps(op)
        graph: dict[Rule | str, list[Rule | str]] = {}
        waiting = list(direct)
        while waiting:
            target = waiting.pop()
            if isinstance(target, str):
                self._read[target] = target
            elif target not in graph and target not in self._read:
                graph[target] = self._direct_deps(target)
                waiting += graph[target]
        try:
            for target in TopologicalSorter(graph).static_order():
                if isinstance(target, Rule) and target in graph:
                    deps = [self._read[each] for each in graph[target]]
                    is_alias = target.kind == "alias"
                    self._read[target] = deps[0] if is_alias else self._library(target, deps)
        except CycleError as error:
            rule = error.args[1][0]
            raise rule.error(
                f"{rule.string('name')} depends on itself. Remove one of the deps that lead to it."
            ) from None
        return [self._read[each] for each in direct]

    def _direct_deps(self, rule: Rule) -> list[Rule | str]:
        if rule.kind == "alias":
            return [self._target(rule, "actual", rule.string("actual"))]
        return [self._target(rule, "deps", label) for label in rule.strings("deps")]

    def _target(self, user: Rule, argument: str, label: str) -> Rule | str:
        if label in (TENSORFLOW, TENSORFLOW_HEADERS, PORTABLE) or label.startswith(CC_PACKAGES):
            return label
        if label == "//portable:op":
            return PORTABLE
        if not (rule := self._labels.named_by(label, user)):
            raise user.refuse(argument, f"{label} in deps")
        rule.check_is_plain()
        if rule.kind not in ("alias", "cc_library"):
            raise user.refuse(argument, f"{label} in deps, which is a {rule.kind}")
        self._labels.check_is_visible(rule, user)
        return rule

    def _library(self, rule: Rule, deps: list[Dependency]) -> Library:
        for argument in rule.arguments:
            if argument not in _HONOURED + _WITHOUT_EFFECT:
                raise rule.refuse(argument, f"{argument} in a cc_library")
        srcs, hdrs, textual = (
            self._labels.files(rule, each) for each in ("srcs", "hdrs", "textual_hdrs")
        )
        check_sources(rule, "srcs", srcs)
        return Library(
            name=rule.string("name"),
            package=rule.package,
            srcs=srcs,
            hdrs=hdrs + textual,
            copts=rule.words("copts"),
            defines=_defines(rule, "defines"),
            local_defines=_defines(rule, "local_defines"),
            includes=[_include(rule, folder) for folder in rule.strings("includes")],
            linkopts=rule.words("linkopts"),
            alwayslink=rule.boolean("alwayslink"),
            deps=deps,
        )


def _defines(rule: Rule, argument: str) -> list[str]:
    if len(words := rule.words(argument)) != len(rule.strings(argument)):
        raise rule.error(f"Each of {argument} must be one word. Quote a space: \"NAME='a b'\".")
    return words


def _include(rule: Rule, folder: str) -> Path:
    path = Path(os.path.normpath(rule.package / folder))
    if "$" in folder or path.is_absolute() or path.parts[:1] in ((), ("..",)):
        raise rule.refuse("includes", f"{folder} in includes")
    return path
