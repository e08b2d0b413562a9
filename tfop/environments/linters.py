"""The linters: getting them, and calling them in a project that may have no settings for them."""

from __future__ import annotations

import os

from tfop.environments import conda
from tfop.project import Project

# The versions are exact, as a new release may object to what passed before.
_FROM_CONDA = {
    "actionlint": "1.7.12",
    "buildifier": "8.5.1",
    "clang-format": "22.1.6",
    "shellcheck": "0.11.0",
}


def install(project: Project) -> None:
    packages = [f"{name}={version}" for name, version in _FROM_CONDA.items()]
    prefix = conda.install(project.state / "linters", packages)
    for name in _FROM_CONDA:
        (project.venv / "bin" / name).unlink(missing_ok=True)
        (project.venv / "bin" / name).symlink_to(prefix / "bin" / name)


def variables(project: Project) -> dict[str, str]:
    return {"PATH": os.pathsep.join([str(project.venv / "bin"), *os.get_exec_path()])}


def ruff(project: Project, *arguments: str) -> list[str]:
    settings = project.config.document.get("tool", {}).get("ruff", {})
    has_file = any((project.root / name).exists() for name in ("ruff.toml", ".ruff.toml"))
    options = [] if settings or has_file else ["--config=line-length=100"]
    if not project.holds_tool and not has_file and "src" not in settings:
        # An op's imports then sort as they do where tfop is a folder of the project.
        options.append("--config=src=['.', 'src', '.tfop/sdk']")
    return ["ruff", *arguments, "--quiet", *options]


def clang_format(project: Project, *arguments: str) -> list[str]:
    folder = project.root if (project.root / ".clang-format").exists() else project.sdk
    return ["clang-format", f"--style=file:{folder / '.clang-format'}", *arguments]
