"""Finds the libraries among the rules of BUILD files, and whether Bazel can still ship them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from tfop.port.library import SOURCE_SUFFIXES
from tfop.port.recipes.starlark_files import Packages, Rule, path_of
from tfop.port.recipes.targets import Target

# TensorFlow's pip package holds what these labels name.
IN_TENSORFLOW = re.compile(
    r"@(?!local_config_(tf|cuda)\b)(("
    r"(org_)?tensorflow\w*|(com_google_)?(absl|protobuf)(_archive)?|abseil-cpp|eigen\w*|nsync"
    r"|(local_)?(tsl|xla)|local_config_\w*(tf|tensorflow)\w*)(//.*)?"
    r"|[\w.-]+//:(libtensorflow_framework|tf_header_lib))"
)
PROVIDED = re.compile(
    r"@(local_config_(tf|cuda)|bazel_tools|cc_packages|platforms|tensorflow_custom_ops|rules_(cc|python|shell))//.*"
)
_SOURCES = ("srcs", "cuda_srcs", "gpu_srcs", "xla_srcs", "hdrs", "textual_hdrs")
_DEPS = ("deps", "cuda_deps", "gpu_deps", "actual")
_BUILDABLE = (
    "alias",
    "cc_binary",
    "cc_library",
    "cuda_cc_library",
    "cuda_library",
    "filegroup",
    "py_library",
)


def repository_of(label: str) -> str:
    return label.removeprefix("@").partition("//")[0]


def _closure(packages: Packages, start: Rule, attributes: Iterable[str]) -> list[Rule]:
    found = [start]
    for rule in found:
        paths = (path_of(label, rule.package) for label in rule.strings(*attributes))
        others = (packages.rules[path] for path in paths if path in packages.rules)
        found += [each for each in dict.fromkeys(others) if each not in found]
    return found


def _files(rules: Iterable[Rule], attributes: Iterable[str]) -> list[Path]:
    paths = (path_of(label, rule.package) for rule in rules for label in rule.strings(*attributes))
    return list(dict.fromkeys(filter(None, paths)))


def _target(packages: Packages, output: Path, top: Rule, defined: Collection[str]) -> Target:
    rules, root = _closure(packages, top, (*_SOURCES, *_DEPS)), Path("/root")
    files = _files(rules, _SOURCES)
    target = Target(output, top.file, [path for path in files if path.suffix in SOURCE_SUFFIXES])
    for rule in rules:
        for flags in rule.strings("copts", "cuda_copts", "linkopts", "cmd"):
            with suppress(ValueError):
                words = shlex.split(flags.replace("-nvcc_options=", "--"))
                target.add_flags((word for word in words if "$" not in word), root, Path())
        defines = (f"-D{each}" for each in rule.strings("defines", "local_defines"))
        includes = (f"-I{each}" for each in rule.strings("includes", "strip_include_prefix"))
        target.add_flags([*defines, *includes], root, rule.package)
        others = (x for x in rule.strings(*_DEPS) if repository_of(x) in defined and x[0] == "@")
        target.add(Target(output, deps=[x for x in others if not IN_TENSORFLOW.fullmatch(x)]))
    return target


def libraries_of(packages: Packages, defined: Collection[str]) -> list[Target]:
    """`defined` holds the repositories that the new WORKSPACE file names."""
    found = []
    for path, rule in packages.rules.items():
        if path.suffix == ".so":
            found.append(_target(packages, path, rule, defined))
        elif rule.attributes.get("linkshared"):
            found.append(_target(packages, path.with_name(f"lib{path.name}.so"), rule, defined))
    return found


def custom_ops(packages: Packages, but: Collection[Path]) -> list[Target]:
    """`but` holds the paths of rules to leave out. In tfop's layout, the output is a folder."""
    found = []
    for path, rule in packages.rules.items():
        if rule.kind == "custom_op" and path not in but:
            output = rule.package.joinpath(*rule.strings("library"))
            found.append(target := _target(packages, output, rule, ()))
            target.sources = [each for each in target.sources if each in packages.files]
    return found


def _builds(packages: Packages, rule: Rule, defined: Collection[str]) -> bool:
    def exists(label: str) -> bool:
        if path := path_of(label, rule.package):
            return path in packages.rules or path in packages.files
        return bool(PROVIDED.fullmatch(label)) or repository_of(label) in defined

    deps = rule.strings("deps")
    return (
        rule.kind in _BUILDABLE
        and rule.package not in packages.broken
        and len(set(deps)) == len(deps)
        and all(map(exists, rule.strings(*_SOURCES, *_DEPS, "data")))
    )


def _is_public(packages: Packages, rule: Rule) -> bool:
    default = re.search(rb"default_visibility\s*=[^]]*:public", packages.files[rule.file])
    visibility = rule.strings("visibility")
    return (
        "//visibility:public" in visibility
        or not rule.package.parts
        or bool(default and not visibility)
    )


def labels_that_ship(
    packages: Packages, wanted: set[Path], defined: Collection[str]
) -> list[str] | None:
    """Finds py_library targets that build and hold all `wanted` files, if there are such."""
    holdings: dict[Rule, set[Path]] = {}
    for rule in packages.rules.values():
        if rule.kind == "py_library" and _is_public(packages, rule):
            rules = _closure(packages, rule, (*_SOURCES, *_DEPS, "data"))
            if all(_builds(packages, each, defined) for each in rules):
                holdings[rule] = wanted.intersection(_files(rules, ("srcs", "data")))
    labels, missing = [], set(wanted)
    while missing:
        best = max(holdings, key=lambda rule: len(holdings[rule] & missing), default=None)
        if not (best and holdings[best] & missing) or Path() in packages.broken:
            return None
        labels.append(f"//{'/'.join(best.package.parts)}:{best.name}")
        missing -= holdings[best]
    return labels
