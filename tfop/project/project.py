"""Finding a project, and where things lie in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import tfop.project.pin as pin
import tfop.project.probes as probes
import tfop.project.sdk as sdk
from tfop.base.changes import undo_killed_change
from tfop.base.errors import UserError
from tfop.project.config import Config
from tfop.project.settings import Settings, choose_settings
from tfop.project.toolkits import CudaToolkit, TensorFlow

# This script starts a project's pinned tool.
LAUNCHER = Path("tf/tfop.sh")
# This file has the targets where the author has a Makefile of their own.
SPARE_MAKEFILE = "ops.mk"
# This file marks a virtual environment as the tool's own.
VENV_MARKER = "made-by-tfop"
_SDK_COPY = Path(".tfop/sdk")


@dataclass(frozen=True)
class Project:
    root: Path
    sdk: Path = sdk.HOME
    is_prepared: bool = False  # After `with_sdk`, the tool may write in its state folder.

    @classmethod
    def around(cls, start: Path) -> Project:
        """Returns the project that holds `start`, or else the one that holds the running tool.

        It reads the running tool's SDK, and so writes nothing. If there is no such project, its
        root is `start`, and `exists` is false.
        """
        start = start.resolve()
        for folder in (start, *start.parents):
            if cls(folder).exists:
                return cls(folder)
        if cls(sdk.HOME).holds_tool:
            return cls(sdk.HOME)
        return cls(sdk.HOME.parents[1] if sdk.HOME.match(str(_SDK_COPY)) else start)

    def check_exists(self) -> None:
        if (self.root / "tfop/__main__.py").is_file() and not self.exists:
            raise UserError(
                f"{self.root} is an old copy of tfop's repository. Install the tfop of commit "
                "ed92021 and run its `tfop upgrade` first, as CHANGELOG.md says."
            )
        if not self.exists:
            raise UserError(
                f"{self.root} is in no project. Go to a project's folder, or make one with "
                "`tfop create FOLDER`."
            )

    def with_sdk(self) -> Project:
        """Returns the project as a build needs it: with the SDK inside its folder."""
        undo_killed_change(self.root)
        self.check_exists()
        if self.holds_tool:
            return Project(self.root, self.root, is_prepared=True)
        self._refresh_sdk(self.root / _SDK_COPY)
        return Project(self.root, self.root / _SDK_COPY, is_prepared=True)

    def _refresh_sdk(self, folder: Path) -> None:
        if folder.resolve() == sdk.HOME:
            return
        wanted, copied = pin.as_written(self.pyproject), sdk.pin_of(folder)
        # pytest runs the tool of .venv, which only `make setup` moves to a new pin.
        is_in_venv = sdk.PACKAGE.is_relative_to(self.venv.resolve())
        may_be_old = is_in_venv and copied is not None and pin.of_running_tool() != wanted
        if may_be_old and (copied != wanted or sdk.differences(folder)):
            raise UserError(
                f"The tfop in {self.venv} is not the one that pyproject.toml pins. "
                f"Run `{self.make} setup`."
            )
        sdk.copy_to(folder, wanted)

    @property
    def exists(self) -> bool:
        """A copy of the SDK has the launcher too, but is no project."""
        is_sdk = self.root.match(str(_SDK_COPY)) or self.root == sdk.PACKAGE / "sdk"
        return (self.root / LAUNCHER).is_file() and not is_sdk

    @property
    def holds_tool(self) -> bool:
        """tfop's repository does. It is pinned to its own tool/, and its folders are its SDK."""
        return self.exists and (self.root / "tool/hatch_build.py").is_file()

    @property
    def command(self) -> str:
        """How its author starts the tool."""
        return "python -m tfop" if self.holds_tool else "tfop"

    @property
    def make(self) -> str:
        """How its author reaches the tool's targets."""
        return f"make -f {SPARE_MAKEFILE}" if (self.root / SPARE_MAKEFILE).exists() else "make"

    @property
    def pyproject(self) -> Path:
        return self.root / "pyproject.toml"

    @property
    def bazelrc(self) -> Path:
        return self.root / ".tf_configure.bazelrc"

    @property
    def state(self) -> Path:
        """The folder of what the tool downloads and builds. It is safe to delete."""
        return self.root / ".tfop"

    @property
    def downloads(self) -> Path:
        """Compilers and Pythons. Projects can share them through a symlink."""
        return (self.state / "downloads").resolve()

    @property
    def venv(self) -> Path:
        """Where `make setup` installs. The author may have a .venv of their own."""
        usual, spare = self.root / ".venv", self.state / "venv"
        is_taken = (usual / "pyvenv.cfg").exists() and not (usual / VENV_MARKER).exists()
        return spare if spare.exists() or is_taken else usual

    @property
    def activation(self) -> str:
        return f"source {self.venv.relative_to(self.root)}/bin/activate"

    @cached_property
    def config(self) -> Config:
        return Config.read(self.pyproject)

    def settings(self, *, keep_saved: bool, python: str | Callable[[], Path]) -> Settings:
        """Returns what to build against. A setting that ./configure.sh was given always holds.

        Args:
          keep_saved: Whether the Python and the toolkit that it found by itself hold too.
          python: As for `choose_settings`.
        """
        chosen = choose_settings(self.bazelrc, python, search_again=not keep_saved)
        needs_cuda = self.exists and self.pyproject.is_file() and self.config.needs_cuda
        return replace(chosen, cuda=True) if needs_cuda else chosen

    def tensorflow(self, settings: Settings, folder: Path, abi: str = "native") -> TensorFlow:
        cache = self.downloads / "probes" if self.is_prepared and self.state.exists() else None
        return probes.probe_tensorflow(self.sdk, settings, folder, abi, cache)

    def cuda(self, settings: Settings, folder: Path, *options: str) -> CudaToolkit:
        """Only looks. tfop/environments/cuda.py installs what is missing."""
        return probes.probe_cuda(self.sdk, settings, folder, *options)
