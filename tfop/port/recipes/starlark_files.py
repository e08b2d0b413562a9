"""Evaluates BUILD files and their macros. Starlark can reach no file and no program by itself."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import starlark

from tfop.project.folders import BUILD_FILE_NAMES

NATIVE_RULES = (
    *("alias", "cc_binary", "cc_import", "cc_library", "cc_proto_library", "cc_test"),
    *("config_setting", "exports_files", "filegroup", "genrule", "licenses", "package"),
    *("package_group", "proto_library", "py_binary", "py_library", "py_test", "sh_binary"),
    *("sh_library", "sh_test", "test_suite"),
)
_RULE = """
def {name}(*arguments, **attributes):
    _record("{name}", attributes)
    return []
"""
# It takes the branch for CUDA on Linux, as a target then has all of its sources.
_PRELUDE = (
    "".join(_RULE.format(name=name) for name in NATIVE_RULES)
    + """
def glob(include, exclude = [], **others):
    return _glob(include, exclude)
def select(branches, **others):
    names = {key: key.rpartition(":")[2] for key in branches}
    keys = [k for word in ("cuda", "nvcc", "linux", "default") for k in names if word in names[k]]
    return branches[keys[0]] if keys else []
def Label(text):
    return text
def depset(items = [], **others):
    return struct(to_list = lambda: items)
def rule(*arguments, **others):
    return lambda **attributes: _record("rule", attributes)
provider, aspect, repository_rule = rule, rule, rule
attr = struct(**{name: rule for name in (
    "bool", "int", "label", "label_list", "output", "output_list", "string", "string_dict",
    "string_list",
)})
native = struct(glob = glob, package_name = _package_name, existing_rule = lambda name: None,
"""
    + "".join(f"    {name} = {name},\n" for name in NATIVE_RULES)
    + ")"
)
_CHOICE = "def {name}(if_true, if_false = [], **others):\n    return {branch}\n"
# The project defines the files that these patterns match.
_PROVIDED = re.compile(
    r"@local_config_(tf//:|cuda//cuda:)build_defs.bzl|@rules_(cc|python|shell)//.*|//tf:defs.bzl"
)
_EXTENSIONS = [starlark.LibraryExtension.StructType, starlark.LibraryExtension.Print]
_MOST_SECONDS = 20


@dataclass(frozen=True, eq=False)
class Rule:
    file: Path
    kind: str
    attributes: dict[str, Any]

    @property
    def package(self) -> Path:
        return self.file.parent

    @property
    def name(self) -> str:
        return str(self.attributes["name"])

    def strings(self, *names: str) -> list[str]:
        values = (self.attributes.get(name) or [] for name in names)
        lists = (value if isinstance(value, list) else [value] for value in values)
        return [item for each in lists for item in each if isinstance(item, str)]


def path_of(label: str, package: Path) -> Path | None:
    """Joins a label's package and name. Returns None for that of another repository."""
    if not (match := re.fullmatch(r"(?:@?//([^:]*))?:?([^:@]*)", label)):
        return None
    package = package if match[1] is None else Path(match[1])
    return package / (match[2] or package.name)


def _stand_in(name: str) -> str:
    if name.startswith("if_"):
        is_true = re.search(r"cuda|gpu|linux|not_(windows|mobile)|oss", name)
        return _CHOICE.format(name=name, branch="if_true" if is_true else "if_false")
    return f'{name} = ""\n' if name.isupper() else _RULE.format(name=name)


class Packages:
    """It holds each rule by the path of its name, and of each file that it makes."""

    def __init__(self, files: Mapping[Path, bytes]) -> None:
        self.files = files
        self.rules: dict[Path, Rule] = {}
        self.broken: set[Path] = set()  # Bazel would not load these packages.
        self._build_files = {
            path.parent: path
            for name in reversed(BUILD_FILE_NAMES)
            for path in files
            if path.name == name
        }
        self._deadline = time.monotonic() + _MOST_SECONDS
        for package, file in self._build_files.items():
            self._current = file
            try:
                self._evaluate(self._current, ())
            except (starlark.StarlarkError, TimeoutError):
                self.broken.add(package)

    def _record(self, kind: str, attributes: dict[str, Any]) -> None:
        if isinstance(attributes.get("name"), str):
            rule = Rule(self._current, kind, attributes)
            self.rules |= {rule.package / name: rule for name in rule.strings("name", "outs")}

    def _glob(self, include: list[str], exclude: list[str]) -> list[str]:
        def matches(name: str, patterns: list[str]) -> bool:
            texts = (re.escape(each).replace(r"\*\*/", "(.+/)?") for each in patterns)
            texts = (each.replace(r"\*\*", ".+").replace(r"\*", "[^/]*") for each in texts)
            return any(re.fullmatch(each, name) for each in texts)

        package = self._current.parent
        names = (
            path.relative_to(package).as_posix()
            for path in self.files
            if package in path.parents
            and next(each for each in path.parents if each in self._build_files) == package
        )
        return sorted(x for x in names if matches(x, include) and not matches(x, exclude))

    def _run(self, name: str, text: str, loaded: dict[str, Any]) -> Any:
        module = starlark.Module()
        module.add_callable("_record", self._record)
        module.add_callable("_glob", self._glob)
        module.add_callable("_package_name", lambda: "/".join(self._current.parent.parts))
        options = starlark.EvalOptions(check_cancelled=lambda: time.monotonic() > self._deadline)
        for source in (_PRELUDE, text):
            starlark.eval_with(
                options,
                module,
                starlark.parse(name, source, starlark.Dialect.extended()),
                starlark.Globals.extended_by(_EXTENSIONS),
                starlark.FileLoader(loaded.__getitem__),
            )
        return module.freeze()

    def _evaluate(self, path: Path, chain: tuple[Path, ...]) -> Any:
        text, loaded = self.files[path].decode("utf-8-sig", "replace"), {}
        wanted: dict[str, set[str]] = {}
        for load in starlark.parse(str(path), text, starlark.Dialect.extended()).loads():
            wanted.setdefault(load.module_id, set()).update(load.symbols.values())
        for label, names in wanted.items():
            is_provided, file = _PROVIDED.fullmatch(label), path_of(label, path.parent)
            if file and file in self.files and file not in chain and not is_provided:
                try:
                    loaded[label] = self._evaluate(file, (*chain, file))
                    continue
                except starlark.StarlarkError:
                    pass
            if not is_provided:
                self.broken.add(self._current.parent)
            loaded[label] = self._run(label, "".join(map(_stand_in, names)), {})
        return self._run(str(path), text, loaded)
