"""`init`: turns a clone of tfop's repository into the project that `create` would make."""

from __future__ import annotations

import os
from pathlib import Path

import tomlkit

from tfop.base.changes import Changes, exclusive
from tfop.base.errors import UserError
from tfop.environments.cc_packages import LOCK_FILE
from tfop.project import Project, pin, sdk
from tfop.project.shipping import change_shipped
from tfop.scaffold import create, names, origin, starters
from tfop.scaffold.pyproject_edits import editing

_KEPT_IN = Path(".before-init")
# These make up the tool, so that it can be installed from _KEPT_IN.
_TOOL = (*sdk.FOLDERS, *sdk.FILES, "tfop", "tool")
_FOR_CONTRIBUTORS = (
    ".ci",
    ".github/actions/prepare",
    ".github/workflows/newest-tensorflow.yml",
    ".github/workflows/nightly.yml",
    ".github/workflows/release.yml",
    ".github/workflows/tests.yml",
    "Makefile",
    "README.md",
    "benchmarks",
    "conftest.py",
    "tests",
)
_EXAMPLE_OPS = ("tensorflow_time_two", "tensorflow_zero_out")
_SETTINGS_OF_EXAMPLES = {
    "cc-packages": ("libutf8proc", "parallel-hashmap", "zstd"),
    "test-dependencies": ("zstandard",),
}


def _default_pin(root: Path) -> str:
    """The clone's own commit if others can fetch it, and otherwise the tool that it holds."""
    if commit := origin.published_commit(root, _TOOL):
        return pin.from_spec(f"git+{commit}#subdirectory=tool")
    return pin.from_spec((root / _KEPT_IN / "tool").as_uri())


def _edit_pyproject(
    changes: Changes, name: str, namespace: str, tool: str, keep_examples: bool
) -> list[str]:
    """It keeps what describes the wheel, which the author may have edited. Returns cc-packages."""
    fresh = tomlkit.parse(create.first_files(name, namespace, tool)["pyproject.toml"])
    changes.write(_KEPT_IN / "pyproject.toml", changes.read("pyproject.toml") or b"")
    with editing(changes) as document:
        document["build-system"] = fresh["build-system"]
        document.setdefault("project", tomlkit.table())["name"] = name
        document.pop("dependency-groups", None)
        tools = document.setdefault("tool", tomlkit.table(is_super_table=True))
        for contributors in ("mypy", "pytest", "ruff"):
            tools.pop(contributors, None)
        settings = tools.setdefault("tfop", tomlkit.table())
        settings["op-namespace"] = namespace
        for key, values in () if keep_examples else _SETTINGS_OF_EXAMPLES.items():
            if settings.get(key) == list(values):
                settings[key] = []
        return list(settings.get("cc-packages", []))


def _plan(project: Project, name: str, namespace: str, tool: str, keep_examples: bool) -> Changes:
    changes = Changes(project.root)
    cc_packages = _edit_pyproject(changes, name, namespace, tool, keep_examples)
    leaving = [*_TOOL, *_FOR_CONTRIBUTORS]
    if not keep_examples:
        change_shipped(changes, drop=[*_EXAMPLE_OPS, "examples"])
        leaving += [*_EXAMPLE_OPS, "examples"]
    if not cc_packages:
        leaving.append(LOCK_FILE)
    for path in filter(changes.exists, leaving):
        changes.move(path, _KEPT_IN / path)
    written = starters.files() | create.first_files(name, namespace, tool)
    written["LICENSE"] = (project.root / "LICENSE").read_bytes()
    for path, content in written.items():
        if not changes.exists(path):
            changes.write(path, content)
    starters.add_lines(changes, ".gitignore", [f"/{_KEPT_IN}/"])
    starters.add_lines(changes, ".bazelignore", [str(_KEPT_IN)])
    return changes


def init(
    project: Project, name: str, namespace: str | None, tool: str | None, keep_examples: bool
) -> None:
    names.check_distribution(name)
    namespace, root = names.namespace_of(name, namespace), project.root
    with exclusive(root):
        if not project.holds_tool:
            raise UserError(
                "This is a project already, so create or init has run. To rename it, edit name "
                "and op-namespace in pyproject.toml."
            )
        if os.path.lexists(root / _KEPT_IN):
            raise UserError(f"{_KEPT_IN} holds files from an earlier init. Move it away.")
        project.config.build_requirements  # noqa: B018  A mistake in the file is refused first.
        tool = _default_pin(root) if tool is None else pin.from_spec(tool)
        _plan(project, name, namespace, tool, keep_examples).apply()

    print(f"This is now the project {name}, and its ops will be named {namespace}>MyOp.")
    is_needed = pin.local_path(tool) == root / _KEPT_IN / "tool"
    fate = "Keep it while the pin leads there" if is_needed else "You may delete it"
    print(f"The files of tfop's repository are in {_KEPT_IN}/, which git ignores. {fate}.")
    print(starters.describe_pin(tool))
    print("Next:", "make setup", project.activation, "tfop new my_op", sep="\n  ")
