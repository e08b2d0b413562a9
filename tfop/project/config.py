"""What pyproject.toml says."""

from __future__ import annotations

import io
import re
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from tfop.base.errors import UserError
from tfop.base.spelling import nearest, suggestion
from tfop.project.supported import NATIVE

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PLATFORMS = ("linux-x86_64", "linux-aarch64", "windows-x86_64", "macos-arm64")
_DEPENDENCY_KINDS = ("required", "extra")
_STANDARD_TABLES = ("build-system", "dependency-groups", "project", "tool")


def read_text(pyproject: Path) -> str:
    return decode(pyproject.read_bytes())


def decode(content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise UserError("pyproject.toml is not UTF-8 text. Save it as UTF-8.") from None


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"pyproject.toml is not valid TOML: {error}. Mend that line.") from None


def table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    found = parent.get(key, {})
    if not isinstance(found, dict):
        raise UserError(f"In pyproject.toml, {key} is {found!r}. Write it as a table.")
    return found


def strings(value: object, setting: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise UserError(
            f"In pyproject.toml, {setting} is {value!r}. Write a list of quoted strings."
        )
    return value


def is_namespace(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[A-Z][A-Za-z0-9]*", value))


def check_platforms(names: list[str], source: str) -> None:
    for name in names:
        if name not in PLATFORMS:
            raise UserError(
                f"{source} holds {name!r}. Use one or more of: {', '.join(PLATFORMS)}."
                + suggestion(name, PLATFORMS)
            )


def _check_table_names(document: dict[str, Any], settings: list[str]) -> None:
    """TOML takes any name, so the settings under a misspelt one would be ignored."""
    for name in document.keys() - set(_STANDARD_TABLES):
        if meant := nearest(name, _STANDARD_TABLES, 0.75):
            raise UserError(f"pyproject.toml has a table [{name}]. Did you mean [{meant}]?")
    tools = table(document, "tool")
    others = document | {f"tool.{name}": tools[name] for name in tools if name != "tfop"}
    for name, found in others.items():
        last = re.sub(r"^tools?[\W_]*|[\W_]", "", name.lower())
        has_ours = isinstance(found, dict) and any(nearest(key, settings, 0.9) for key in found)
        if last == "tfop" or (has_ours and nearest(last, ["tfop"], 0.7)):
            raise UserError(f"pyproject.toml has a table [{name}]. Did you mean [tool.tfop]?")


def _check_for_stray_settings(document: dict[str, Any]) -> None:
    """A setting that is added at the end of the file lands in whichever table comes last."""
    ours = {"cc-packages", "op-namespace", "tensorflow-dependency", "tensorflow-versions"}
    tables = {"before the first table": document}
    tables |= {f"under [{name}]": table(document, name) for name in _STANDARD_TABLES}
    for place, found in tables.items():
        if stray := found.keys() & {*ours, "platforms"}:
            raise UserError(f"pyproject.toml has {min(stray)} {place}. Move it under [tool.tfop].")
    for name, found in table(document, "tool").items():
        if name != "tfop" and isinstance(found, dict) and (stray := found.keys() & ours):
            raise UserError(
                f"pyproject.toml has {min(stray)} under [tool.{name}]. Move it under [tool.tfop]."
            )


@dataclass(frozen=True)
class Config:
    """Each field but the first is a setting under [tool.tfop], spelt there with hyphens."""

    document: dict[str, Any]
    op_namespace: str = ""
    tensorflow_versions: list[str] = field(default_factory=NATIVE.copy)
    platforms: list[str] = field(default_factory=lambda: ["linux-x86_64"])
    tensorflow_dependency: str = "required"
    dependencies: list[str] = field(default_factory=list)
    optional_dependencies: dict[str, list[str]] = field(default_factory=dict)
    test_dependencies: list[str] = field(default_factory=list)
    cc_packages: list[str] = field(default_factory=list)
    needs_cuda: bool = False
    root_package: str = ""  # The project's root is a package of this name.
    # The project's own backend, which tfop's wraps.
    build_backend: str = ""
    backend_path: list[str] = field(default_factory=list)

    @classmethod
    def settings(cls) -> list[str]:
        return [each.name.replace("_", "-") for each in fields(cls)[1:]]

    @classmethod
    def read(cls, pyproject: Path) -> Config:
        document = parse(read_text(pyproject))
        _check_table_names(document, cls.settings())
        _check_for_stray_settings(document)
        found = table(table(document, "tool"), "tfop")
        for name, value in found.items():
            if name not in cls.settings():
                raise UserError(
                    f"[tool.tfop] in pyproject.toml has no setting {name}. "
                    f"Use: {', '.join(cls.settings())}.{suggestion(name, cls.settings())}"
                )
            default = getattr(cls({}), name.replace("-", "_"))
            if isinstance(default, list):
                strings(value, name)
            elif isinstance(default, dict):
                for extra, requirements in table(found, name).items():
                    strings(requirements, f"the extra {extra}")
            elif isinstance(default, bool):
                if not isinstance(value, bool):
                    raise UserError(f"In pyproject.toml, {name} is {value!r}. Write true or false.")
            elif not isinstance(value, str):
                raise UserError(f"In pyproject.toml, {name} is {value!r}. Write a quoted string.")
        return cls(document, **{name.replace("-", "_"): value for name, value in found.items()})

    def __post_init__(self) -> None:
        if self.op_namespace and not is_namespace(self.op_namespace):
            raise UserError(
                f"In pyproject.toml, op-namespace is {self.op_namespace!r}. Write letters and "
                'digits that start with a capital, as in "Acme".'
            )
        if self.tensorflow_dependency not in _DEPENDENCY_KINDS:
            raise UserError(
                f"In pyproject.toml, tensorflow-dependency is {self.tensorflow_dependency!r}. "
                'Use "required" or "extra".'
                + suggestion(self.tensorflow_dependency, _DEPENDENCY_KINDS)
            )
        if self.root_package and not self.root_package.isidentifier():
            raise UserError(
                f"In pyproject.toml, root-package is {self.root_package!r}. Write the name that "
                'imports the package, as in "my_ops".'
            )
        check_platforms(self.platforms, "platforms in pyproject.toml")

    @property
    def build_requirements(self) -> list[str]:
        return strings(table(self.document, "build-system").get("requires", []), "requires")
