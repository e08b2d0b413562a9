"""Building against another TensorFlow than the configured one, which stays as it is."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import succeeds
from tfop.environments import bazel
from tfop.environments.python import Environment
from tfop.project import Project, versions
from tfop.project.settings import Settings
from tfop.project.toolkits import TensorFlow


class IsolatedBazel:
    """A Bazel of its own, with its outputs and its cache in `work`. Leaving it stops that Bazel."""

    def __init__(self, project: Project, work: Path, program: Path | None = None) -> None:
        self._project, self._work = project, work
        self._bazel = [str(program or bazel.program(project)), f"--output_base={work / 'bazel'}"]

    def __enter__(self) -> IsolatedBazel:
        return self

    def __exit__(self, *_: object) -> None:
        succeeds([*self._bazel, "shutdown"], cwd=self._project.root)

    @contextmanager
    def python_with(
        self, tensorflow: str, version: str, *more: str, if_absent: str
    ) -> Iterator[Path]:
        """Yields a Python with that TensorFlow. Each takes 2 GB, so it is removed afterwards.

        `if_absent` is the advice for a TensorFlow that does not exist.
        """
        environment = Environment(self._project, self._work / f"tensorflow-{tensorflow}", version)
        with environment.temporary() as python:
            try:
                environment.install(versions.installing(tensorflow), *more)
            except UserError as error:
                raise UserError(
                    f"{error}\nIf there is no TensorFlow {tensorflow} for Python {version}, "
                    f"{if_absent}, or choose another Python with --python. Before its release, "
                    f"the next TensorFlow is called {versions.NIGHTLY}."
                ) from None
            yield python

    def tensorflow(self, settings: Settings, abi: str = "native") -> TensorFlow:
        with tempfile.TemporaryDirectory() as scratch:
            return self._project.tensorflow(settings, Path(scratch, "tf"), abi)

    def command(self, verb: str, settings: Settings, tensorflow: TensorFlow) -> list[str]:
        """Returns a command whose options take the place of those that ./configure.sh saved."""
        return [
            *(*self._bazel, verb),
            *(f"--repo_env={name}={value}" for name, value in settings.variables().items()),
            f"--define=using_cuda={str(settings.cuda).lower()}",
            f"--cxxopt={tensorflow.std_flag}",
            *(["--enable_bzlmod"] if bazel.major_version(self._project) >= 8 else []),
            # A precompiled header repays only rebuilds.
            "--define=precompiled_header=false",
            # This keeps each version's results, so a second run redoes only what changed.
            f"--disk_cache={self._work / 'cache'}",
            # The project's bazel-bin stays the user's.
            "--experimental_convenience_symlinks=ignore",
        ]
