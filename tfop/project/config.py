"""What pyproject.toml says."""

from __future__ import annotations

import io
import re
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from tfop.base.errors import UserError
from tfop.project.supported import NATIVE


def read_text(pyproject: Path) -> str:
    return decode(pyproject.read_bytes())


def decode(content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise UserError("pyproject.toml is not UTF-8 text. Save it as UTF-8.") from None


def parse(text: str) -> dict[str, Any]:
    # Only here, as most commands never read the file, and a bare Python 3.10 has no tomli.
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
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
    # The project's own backend, which tfop's wraps.
    build_backend: str = ""
    backend_path: list[str] = field(default_factory=list)

    @classmethod
    def settings(cls) -> list[str]:
        return [each.name.replace("_", "-") for each in fields(cls)[1:]]

    @classmethod
    def read(cls, pyproject: Path) -> Config:
        document = parse(read_text(pyproject))
        found = table(table(document, "tool"), "tfop")
        for name, value in found.items():
            if name not in cls.settings():
                raise UserError(
                    f"[tool.tfop] in pyproject.toml has no setting {name}. "
                    f"Use: {', '.join(cls.settings())}."
                )
            default = getattr(cls({}), name.replace("-", "_"))
            if isinstance(default, list):
                strings(value, name)
            elif isinstance(default, dict):
                for extra, requirements in table(found, name).items():
                    strings(requirements, f"the extra {extra}")
            elif not isinstance(value, str):
                raise UserError(f"In pyproject.toml, {name} is {value!r}. Write a quoted string.")
        return cls(document, **{name.replace("-", "_"): value for name, value in found.items()})

    def __post_init__(self) -> None:
        if self.op_namespace and not is_namespace(self.op_namespace):
            raise UserError(
                f"In pyproject.toml, op-namespace is {self.op_namespace!r}. Write letters and "
                'digits that start with a capital, as in "Acme".'
            )
        if self.tensorflow_dependency not in ("required", "extra"):
            raise UserError(
                f"In pyproject.toml, tensorflow-dependency is {self.tensorflow_dependency!r}. "
                'Use "required" or "extra".'
            )

    @property
    def build_requirements(self) -> list[str]:
        return strings(table(self.document, "build-system").get("requires", []), "requires")
