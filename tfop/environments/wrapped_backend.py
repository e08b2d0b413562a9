"""Runs the build backend that a project had before it had ops."""

from __future__ import annotations

import email
import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import run, without_frames
from tfop.base.stamp import Stamp
from tfop.environments.python import Environment
from tfop.project import Project, pin
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import Workspace

_SCRIPT = Path(__file__).with_name("call_hook.py")
_METADATA_SOURCES = ("pyproject.toml", "setup.*", "requirements*.txt", "requirements/*.txt")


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


class WrappedBackend:
    def __init__(
        self, project: Project, python: str | None = None, settings: object = None
    ) -> None:
        """Uses `python`, which an installer has prepared, or else an environment in .tfop."""
        self._project = project
        self._python = python
        self._settings = settings

    def _call(self, python: str | Path, hook: str, *arguments: str) -> Any:
        config = self._project.config
        hidden = [
            "tf",
            "artifacts",
            *(top.name for top in packages_of_ops_alone(self._project.root)),
        ]
        request = {
            "backend": config.build_backend,
            "path": config.backend_path,
            "hook": hook,
            "arguments": [*arguments, self._settings],
            "hidden": ["bazel-*", *hidden, *(f"{name}.*" for name in hidden)],
        }
        with tempfile.TemporaryDirectory() as scratch:
            answer = Path(scratch, "answer.json")
            try:
                command = [python, _SCRIPT, json.dumps(request), answer]
                run(command, "", cwd=self._project.root, quiet=True)
            except UserError as error:
                raise UserError(
                    f"{config.build_backend}, the project's own backend, fails. Mend what it "
                    f"reports:\n{without_frames(str(error))}"
                ) from None
            return json.loads(answer.read_text())

    def build_requirements(self, kind: str) -> list[str]:
        assert self._python
        return list(self._call(self._python, f"get_requires_for_build_{kind}"))

    def _prepared_python(self, kind: str) -> Path:
        static = [each for each in self._project.config.build_requirements if not pin.is_tool(each)]
        with locked(self._project.state / "backend.lock"):
            venv = Environment(self._project, self._project.state / "backend-environment")
            venv.ensure(*static)
            if more := self._call(venv.python, f"get_requires_for_build_{kind}"):
                venv.install(*more)
        return venv.python

    def build(self, kind: str, folder: Path) -> Path:
        """`kind` is wheel, editable or sdist. Returns the archive, which lacks the ops."""
        folder.mkdir(parents=True, exist_ok=True)
        python = self._python or self._prepared_python(kind)
        return folder / str(self._call(python, f"build_{kind}", str(folder)))

    def requirements(self) -> list[str]:
        """What the project needs at run time. Only its backend knows where that is written."""
        root, saved = self._project.root, self._project.state / "requirements.json"
        stamp = Stamp(saved.with_suffix(".stamp"), None)
        if not stamp.is_current():
            with (
                tempfile.TemporaryDirectory() as scratch,
                zipfile.ZipFile(self.build("wheel", Path(scratch))) as wheel,
            ):
                (name,) = (
                    n for n in wheel.namelist() if n.partition(".dist-info/")[2] == "METADATA"
                )
                found = email.message_from_bytes(wheel.read(name)).get_all("Requires-Dist", [])
            saved.write_text(json.dumps([each for each in found if "extra ==" not in each]))
            stamp.write([path for each in _METADATA_SOURCES for path in root.glob(each)], [saved])
        return list(json.loads(saved.read_text()))
