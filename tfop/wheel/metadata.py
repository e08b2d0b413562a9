"""What pyproject.toml says about the wheel."""

from __future__ import annotations

import email
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.version import Version

from tfop.base.errors import UserError
from tfop.environments import known_good
from tfop.project import Project, versions
from tfop.project.config import Config, strings, table
from tfop.project.supported import NATIVE
from tfop.wheel.members import path_of


def described_files(project: Project) -> list[Path]:
    """Lists the files that the metadata comes from, such as the readme, relative to the root."""
    root, fields = project.root, table(project.config.document, "project")
    readme = fields.get("readme")
    entries = [readme if isinstance(readme, dict) else {"file": readme}, fields.get("license")]
    setuptools = table(table(project.config.document, "tool"), "setuptools")
    entries += table(setuptools, "dynamic").values()
    files = []
    for named in (entry.get("file") for entry in entries if isinstance(entry, dict)):
        names = named if isinstance(named, list) else [named]
        files += [path_of(name) for name in names if isinstance(name, str)]
    for file in files:
        if not (root / file).is_file():
            raise UserError(f"pyproject.toml names {file}, which is not a file. Mend the name.")
    for pattern in strings(fields.get("license-files", []), "license-files"):
        files += [path.relative_to(root) for path in root.glob(pattern.lstrip("/") or ".")]
    # setuptools reports a file that is outside the project.
    return [path for path in files if not path.is_absolute() and ".." not in path.parts]


def _limits(authors: list[str]) -> list[str]:
    """These keep pip from adding a package that breaks TensorFlow, unless the author needs it."""
    good = known_good.newest([f"tensorflow {NATIVE[-1]}"], known_good.PYTHONS[-1])
    overruled = {
        name
        for each in map(Requirement, authors)
        if (name := known_good.name_of(each.name)) in good and good[name] not in each.specifier
    }
    return [limit for limit in known_good.LIMITS if known_good.name_of(limit) not in overruled]


def _requirements(
    config: Config, tensorflow: str, listed: Sequence[str] = ()
) -> tuple[list[str], dict[str, list[str]]]:
    """Returns those that always hold, and those of each extra. A backend has `listed` its own."""
    required = versions.requirements(config.dependencies, "dependencies")
    extras = {
        extra: versions.requirements(value, f"the extra {extra}")
        for extra, value in config.optional_dependencies.items()
    }
    is_extra = config.tensorflow_dependency == "extra"
    ours = [tensorflow, *_limits([*required, *listed])]
    (extras.setdefault("tensorflow", []) if is_extra else required).extend(ours)
    return required, extras


def setup_arguments(project: Project, tensorflow: str) -> dict[str, Any]:
    """Returns the arguments of setup() that say what the wheel needs."""
    fields = table(project.config.document, "project")
    for field in ("dependencies", "optional-dependencies"):
        if field in fields or field not in strings(fields.get("dynamic", []), "dynamic"):
            raise UserError(
                f"The build adds TensorFlow to the wheel's {field}. In pyproject.toml, keep "
                f'"{field}" in [project]\'s dynamic list, and put your own under [tool.tfop].'
            )
    required, extras = _requirements(project.config, tensorflow)
    return {"install_requires": required, "extras_require": extras}


def _for_extra(text: str, extra: str) -> str:
    requirement = Requirement(text)
    condition = f"({requirement.marker}) and " if requirement.marker else ""
    requirement.marker = Marker(f"{condition}extra == {extra!r}")
    return str(requirement)


def with_requirements(
    project: Project, text: bytes, tensorflow: str, *, dynamic: bool = False
) -> bytes:
    """Adds what the ops need to another backend's metadata, and keeps the rest as it is."""
    fields = email.message_from_bytes(text)
    listed = [str(Requirement(each)) for each in fields.get_all("Requires-Dist", [])]
    if name := versions.tensorflow_among(listed):  # Two distributions would overwrite each other.
        tensorflow = f"{name}{Requirement(tensorflow).specifier}"
    required, extras = _requirements(project.config, tensorflow, listed)
    required += [_for_extra(each, extra) for extra in extras for each in extras[extra]]
    added = [f"Requires-Dist: {each}" for each in required if each not in listed]
    known = fields.get_all("Provides-Extra", [])
    added += [f"Provides-Extra: {extra}" for extra in extras if extra not in known]
    # Without the mark, an installer trusts an sdist's list, although the build decides on it.
    marked = [each.lower() for each in fields.get_all("Dynamic", [])]
    can_mark = Version(str(fields["Metadata-Version"])) >= Version("2.2")
    if dynamic and can_mark and "requires-dist" not in marked:
        added.append("Dynamic: Requires-Dist")
    return with_fields(text, added)


def with_fields(text: bytes, added: list[str]) -> bytes:
    # On Windows, setuptools ends the lines as that system does.
    head, _, description = text.replace(b"\r\n", b"\n").partition(b"\n\n")
    return b"\n".join([head.rstrip(b"\n"), *map(str.encode, added), b"", description])
