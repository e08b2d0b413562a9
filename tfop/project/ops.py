"""The ops that the BUILD files describe, as tf/defs.bzl reads them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.spelling import suggestion
from tfop.project import bazelrc, op_rules
from tfop.project.build_file import BuildFile, NeedsBazel
from tfop.project.folders import build_files
from tfop.project.labels import Labels, Rule
from tfop.project.libraries import PROTO_SUFFIX, Libraries, check_sources
from tfop.project.packages import python_files, top_folder
from tfop.project.targets import Op, abi_of, with_dependencies


def op_folders(root: Path) -> Iterator[Path]:
    """Yields each folder whose BUILD file may hold a custom_op."""
    named = re.compile(rb"""custom_op\s*\(|["']custom_op["']""")
    return (file.parent for file in build_files(root) if named.search(file.read_bytes()))


def _outline(rule: Rule) -> Op:
    """Where the op's files lie. This much is known also of an op that only Bazel can build."""
    op = Op(
        name=rule.string("name"),
        package=rule.package,
        srcs=[],
        import_name=rule.string("package"),
        own_library=rule.string("library"),
    )
    if mistake := op_rules.mistake_in_names(op, folder="/".join(op.package.parts)):
        raise rule.error(mistake)
    return op


def _check(rule: Rule, op: Op) -> None:
    for argument, value in rule.arguments.items():
        if argument not in op_rules.ARGUMENTS:
            meant = suggestion(argument, op_rules.ARGUMENTS)
            raise rule.file.error(
                value,
                f"custom_op has no argument {argument}.{meant} See docs/reference/commands.md.",
            )
    has_init = rule.file.path.with_name("__init__.py").is_file()
    is_first = rule.call is next(iter(rule.file.calls("custom_op")), rule.call)
    if mistake := op_rules.mistake_in_contents(op, "/".join(op.package.parts), has_init, is_first):
        if op.abi not in op_rules.ABIS:
            mistake += suggestion(op.abi, op_rules.ABIS)
        raise rule.error(mistake)


class Workspace:
    def __init__(self, root: Path, *, cuda: bool = False, ignore_deps: bool = False) -> None:
        self._root = root
        self._ignore_deps = ignore_deps
        self._labels = Labels(root, cuda)
        self._libraries = Libraries(self._labels)
        self._rules_by_package: dict[Path, dict[str, Rule]] = {}

    def find(self, name: str) -> Op:
        return self._op(self._find_rule(name), ())

    def outline(self, name: str) -> Op:
        """The op with no sources and no deps, so it may be one that only Bazel can build."""
        return _outline(self._find_rule(name))

    def outlines(self) -> list[Op]:
        """The outline of each custom_op whose name make can read."""
        return [_outline(rule) for _, rule in self._rules([])]

    def package_of(self, name: str) -> Path:
        return self._find_rule(name).package

    def top_folders(self) -> dict[Path, Path]:
        """The top-level package of each op's Python folder."""
        found = {}
        for op in self.outlines():
            if folder := op.python_folder(self._root):
                found[folder] = top_folder(self._root, folder, op.import_name)
        return found

    def declared(self) -> list[tuple[Path, str]]:
        """The package and the name of each custom_op whose name make can read."""
        return [(rule.package, name) for name, rule in self._rules([])]

    def members(self) -> list[tuple[Op, str]]:
        """The name of each op that shares the library of a custom_op, after that one's outline."""
        return [
            (_outline(rule), name) for _, rule in self._rules([]) for name in self._members(rule)
        ]

    def _members(self, rule: Rule) -> list[str]:
        op = _outline(rule)
        try:
            names = op_rules.members_of(op.name, rule.string("abi"), rule.strings("srcs"))
        except UserError:  # Only Bazel can read them.
            return []
        return [name for name in names if (self._root / op.test_of(name)).exists()]

    @cached_property
    def _op_folders(self) -> list[Path]:
        return list(op_folders(self._root))

    def _rules(self, unreadable: list[UserError]) -> Iterator[tuple[str, Rule]]:
        for folder in self._op_folders:
            try:
                rules = self._rules_in(folder.relative_to(self._root))
            except UserError as error:
                unreadable.append(error)
            else:
                yield from rules.items()

    def _rules_in(self, package: Path) -> dict[str, Rule]:
        if package not in self._rules_by_package:
            file = self._labels.read(package)
            rules = [Rule(file, call, package) for call in file.calls("custom_op")]
            self._rules_by_package[package] = {_outline(rule).name: rule for rule in rules}
        return self._rules_by_package[package]

    def _find_rule(self, name: str) -> Rule:
        unreadable: list[UserError] = []  # They matter only if the op is not elsewhere.
        rules = list(self._rules(unreadable))
        found = [rule for each, rule in rules if each == name]
        if len(found) > 1:
            places = " and ".join(str(rule.file.path.relative_to(self._root)) for rule in found)
            raise UserError(f"{places} each have a custom_op named {name}. Rename one.")
        if found := found or [rule for _, rule in rules if name in self._members(rule)]:
            return found[0]
        if unreadable:
            raise unreadable[0]
        self._refuse_a_macros_target(name)
        known = ", ".join(each for each, _ in rules)
        fix = f"Use: {known}." if known else "Add one with `tfop new NAME`."
        raise UserError(f"No BUILD file has a custom_op named {name!r}. {fix}")

    def _refuse_a_macros_target(self, name: str) -> None:
        for path in build_files(self._root):
            rule = None
            with suppress(UserError):
                rule = self._labels.rule(path.parent.relative_to(self._root), name)
            if rule:
                rule.file.check_is_not_a_macro(rule.call)

    def shipped(self) -> list[Op]:
        """The ops that the root BUILD file lists."""
        file = self._labels.read(Path())
        rule = self._labels.rule(Path(), "build_pip_pkg") or Rule(file, shipping_call(file), Path())
        file.check_is_not_a_macro(rule.call)
        return [self._op_of_label(rule, "data", label, ()) for label in rule.strings("data")]

    def _op_of_label(self, user: Rule, argument: str, label: str, chain: tuple[str, ...]) -> Op:
        package, target = self._labels.split(label, user.package) or (Path(), "")
        if target.endswith("_py"):
            rules = self._rules_in(package)
            for name in (target.removesuffix("_py"), target.removesuffix("_ops_py")):
                if name in rules:
                    return self._op(rules[name], chain)
        raise user.refuse(argument, f"{label}, which is not the Python library of a custom_op")

    def _python_package(self, user: Rule, label: str) -> list[Path] | None:
        """The files of the label's python_package, or None if it names something else."""
        rule = self._labels.named_by(label, user)
        if not (rule and rule.kind == "python_package"):
            return None
        rule.check_is_plain()
        return python_files(self._root, rule.package) + self._labels.files(rule, "data")

    def _op(self, rule: Rule, chain: tuple[str, ...]) -> Op:
        """Reads one call. `chain` holds the ops that led here, as two may need each other."""
        rule.check_is_plain()
        op = replace(
            _outline(rule),
            abi=rule.string("abi", "native"),
            lite=rule.boolean("lite"),
            jax=rule.boolean("jax"),
            torch=rule.boolean("torch"),
            srcs=self._labels.files(rule, "srcs"),
            hdrs=self._labels.files(rule, "hdrs"),
            cuda_srcs=self._labels.files(rule, "cuda_srcs"),
            xla_srcs=self._labels.files(rule, "xla_srcs"),
            copts=rule.words("copts"),
            cuda_copts=rule.words("cuda_copts"),
            linkopts=rule.words("linkopts"),
        )
        _check(rule, op)
        if self._ignore_deps:
            return op
        check_sources(rule, "srcs", [x for x in op.srcs + op.xla_srcs if x.suffix != PROTO_SUFFIX])
        this = f"{op.package}:{op.name}"
        for label in [] if this in chain else rule.strings("py_deps"):
            if (files := self._python_package(rule, label)) is None:
                op.py_deps.append(self._op_of_label(rule, "py_deps", label, (*chain, this)))
            else:
                op.borrowed.extend(files)
        return replace(
            op, data=self._labels.files(rule, "data"), deps=self._libraries.deps_of(rule)
        )


def shipping_call(file: BuildFile) -> ast.Call:
    """The call in the root BUILD file that lists what to ship."""
    for call in file.calls("sh_binary"):
        if file.name_of(call) == "build_pip_pkg":
            return call
    raise UserError(
        "BUILD has no sh_binary named build_pip_pkg, which lists what to ship. "
        "Add it, as docs/how-to/existing-project.md shows."
    )


def why_bazel_is_needed(root: Path, *, cuda: bool = False) -> str | None:
    """The reason, or None if make can build all that BUILD ships."""
    try:
        bazelrc.read(root)
        Workspace(root, cuda=cuda).shipped()
    except NeedsBazel as refusal:
        return refusal.reason
    return None


def shipped_abi(root: Path) -> str | None:
    """The ABI of the wheel's ops, or None if only Bazel can tell."""
    try:
        return abi_of(with_dependencies(Workspace(root).shipped()))
    except UserError:
        return None
