"""Runs the build backend that a project had before it had ops."""

from __future__ import annotations

import importlib.metadata
import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pyproject_hooks import BackendUnavailable, BuildBackendHookCaller, HookMissing

from tfop.base.errors import UserError
from tfop.base.process import run, without_frames
from tfop.environments.python import Environment
from tfop.project import Project, pin
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import Workspace

if TYPE_CHECKING:
    from pyproject_hooks import SubprocessRunner

Kind = Literal["wheel", "editable", "sdist"]
_HIDING_SCRIPT = Path(__file__).with_name("hide_from_setuptools.py")


@dataclass(frozen=True)
class Installer:
    """What pip or uv has prepared for the project's own backend."""

    python: str
    settings: Mapping[str, Any] | None = None


def packages_of_ops_alone(root: Path) -> list[Path]:
    """The top-level packages that hold nothing but ops, which the backend has never seen."""
    tops = Workspace(root).top_folders()

    def is_for_ops(path: Path) -> bool:
        return (
            path.name in ("__init__.py", "py.typed", *BUILD_FILE_NAMES)
            or path.suffix in (".pyc", ".so")
            or any(
                path.is_relative_to(root / op / part) for op in tops for part in ("cc", "python")
            )
        )

    files = {top: filter(Path.is_file, (root / top).rglob("*")) for top in tops.values()}
    return sorted(top for top in files if all(map(is_for_ops, files[top])))


def hook_runner(
    failure: str, variables: Mapping[str, str], script: Sequence[str] = ()
) -> SubprocessRunner:
    """Runs a hook quietly, through `script` if one is given, and reports it with no traceback."""

    def runner(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        # pip has called tfop through the same library, whose variables must not pass on.
        env = {name: "" for name in os.environ if name.startswith("_PYPROJECT_HOOKS_")}
        # Backends write the names of files as text, which an ASCII locale would break.
        env |= {"PYTHONUTF8": "1", "PYTHONWARNINGS": "ignore", **variables, **(extra_environ or {})}
        try:
            run([cmd[0], *script, *cmd[1:]], "", cwd=Path(cwd or "."), env=env, quiet=True)
        except UserError as error:
            raise UserError(f"{failure}\n{without_frames(str(error))}") from None

    return runner


class WrappedBackend:
    def __init__(self, project: Project, installer: Installer | None = None) -> None:
        """Without an installer, the backend runs in an environment in .tfop."""
        self._project = project
        self._installer = installer
        self._settings = installer.settings if installer else None

    @contextmanager
    def _hooks(self, python: str) -> Iterator[BuildBackendHookCaller]:
        root, backend = self._project.root, self._project.config.build_backend
        failure = f"{backend}, the project's own backend, fails. Mend what it reports:"
        ours = ["tf", "artifacts", *(top.name for top in packages_of_ops_alone(root))]
        hidden = json.dumps(["bazel-*", *ours, *(f"{name}.*" for name in ours)])
        with tempfile.TemporaryDirectory() as scratch:
            variables = {}
            if (root / "build/__init__.py").exists():  # setuptools would write in that package.
                variables["DIST_EXTRA_CONFIG"] = str(settings := Path(scratch, "setup.cfg"))
                settings.write_text(f"[build]\nbuild_base = {scratch}\n", encoding="utf-8")
            runner = hook_runner(failure, variables, script=[str(_HIDING_SCRIPT), hidden])
            path = self._project.config.backend_path
            try:
                hooks = BuildBackendHookCaller(str(root), backend, path, runner, python)
            except ValueError as error:
                raise UserError(f"In pyproject.toml, mend backend-path: {error}.") from None
            try:
                yield hooks
            except BackendUnavailable as error:
                raise UserError(f"{failure}\n{without_frames(error.traceback)}") from None
            except HookMissing as error:
                raise UserError(f"{backend} has no {error.hook_name}. Upgrade it.") from None

    def build_requirements(self, kind: Kind, python: str) -> list[str]:
        with self._hooks(python) as hooks:
            return list(getattr(hooks, f"get_requires_for_build_{kind}")(self._settings))

    def _python_for(self, kind: Kind) -> str:
        if self._installer:
            return self._installer.python
        static = [each for each in self._project.config.build_requirements if not pin.is_tool(each)]
        environment = Environment(self._project, self._project.state / "backend-environment")
        python = str(environment.ensure(*static))
        if more := self.build_requirements(kind, python):
            environment.install(*more)
        return python

    def build(self, kind: Kind, folder: Path) -> Path:
        """Returns the archive, which lacks the ops."""
        folder.mkdir(parents=True, exist_ok=True)
        with self._hooks(self._python_for(kind)) as hooks:
            return Path(folder, getattr(hooks, f"build_{kind}")(str(folder), self._settings))

    def requirements(self) -> list[str]:
        """What the project needs at run time. Only its backend knows where that is written."""
        with self._hooks(self._python_for("wheel")) as hooks, tempfile.TemporaryDirectory() as out:
            dist_info = Path(out, hooks.prepare_metadata_for_build_wheel(out))
            found = importlib.metadata.Distribution.at(dist_info).requires or []
        return [each for each in found if "extra ==" not in each]
