"""Wraps the build backend of a Python project, so that its wheel gains ops."""

from __future__ import annotations

import re
from typing import Any

import tomlkit

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.project import config, versions
from tfop.scaffold import names
from tfop.scaffold.pyproject_edits import BACKEND, editing, set_pin

_SETUP_FILES = ("setup.py", "setup.cfg")
# pip runs this for a project that names no backend.
_IMPLIED_BACKEND = "setuptools.build_meta:__legacy__"


def is_python_project(changes: Changes) -> bool:
    """A setup.cfg may hold only the settings of a linter."""
    is_described = re.search(rb"(?m)^\[(metadata|options)\]", changes.read("setup.cfg") or b"")
    return bool(is_described) or any(map(changes.exists, ("pyproject.toml", "setup.py")))


def _require_tensorflow(document: Any) -> None:
    """Installers such as uv trust a fixed list in pyproject.toml, and never ask the backend."""
    fields, poetry = document.get("project"), document.get("tool", {}).get("poetry", {})
    if fields is None or "dependencies" in fields.get("dynamic", []):
        return
    if "dependencies" in fields or "dependencies" not in poetry:
        listed = fields.setdefault("dependencies", tomlkit.array())
        texts = versions.requirements(config.strings(listed, "dependencies"), "dependencies")
        if not versions.tensorflow_among(texts):
            listed.append(f"tensorflow>={versions.OLDEST_PORTABLE}")


def wrap_backend(changes: Changes, namespace: str | None, tool: str) -> tuple[str, str]:
    """Returns the ops' namespace, and the backend."""
    with editing(changes) as document:
        plain = document.unwrap()
        system, tools = config.table(plain, "build-system"), config.table(plain, "tool")
        name = config.table(plain, "project").get("name") or config.table(tools, "poetry").get(
            "name"
        )
        if not name and not any(map(changes.exists, _SETUP_FILES)):
            raise UserError(
                "pyproject.toml does not describe a package yet. Give it a [project] table with "
                "a name and a version, and try again."
            )
        if "tfop" in tools or system.get("build-backend") == BACKEND:
            raise UserError("pyproject.toml is set up for tfop already. Run `tfop upgrade`.")
        config.strings(system.get("requires", []), "requires")
        namespace = names.namespace_of(str(name or changes.root.name), namespace)
        backend = system.get("build-backend", _IMPLIED_BACKEND)

        set_pin(document, tool)
        if "requires" not in system:
            document["build-system"]["requires"].insert(0, "setuptools")
        document["build-system"]["build-backend"] = BACKEND
        _require_tensorflow(document)
        settings = tomlkit.table()
        settings.add(tomlkit.comment("This backend packs the project, and tfop adds the ops."))
        settings["build-backend"] = backend
        if "backend-path" in system:
            settings["backend-path"] = document["build-system"].pop("backend-path")
        settings["op-namespace"] = namespace
        document.setdefault("tool", tomlkit.table(is_super_table=True))["tfop"] = settings
    return namespace, backend
