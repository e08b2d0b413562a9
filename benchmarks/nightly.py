"""One portable library on the newest tf-nightly, against the same file on this TensorFlow."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks import PROJECT
from tfop.base.errors import UserError, exit_status
from tfop.build.building import build_in_place
from tfop.environments.python import Environment
from tfop.project.settings import Settings
from tfop.testing.timing import compare

TARGET = 1.15


class Worker:
    """Speaks to nightly_worker.py."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def ask(self, request: str) -> str:
        assert self._process.stdin and self._process.stdout
        print(request, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise UserError(f"A worker ended at `{request}`, as shown above.")
        return str(answer).strip()


@contextmanager
def worker(python: Path) -> Iterator[Worker]:
    command = [str(python), "-m", "benchmarks.nightly_worker"]
    variables = {"PYTHONPATH": str(PROJECT.root / "examples")}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=PROJECT.root, env=os.environ | variables, stdin=pipe, stdout=pipe, text=True
    ) as process:
        yield Worker(process)


def report(ours: Worker, peer: Worker) -> None:
    print(f"\n{ours.ask('version')} against {peer.ask('version')} (target: at most {TARGET})")
    for case in peer.ask("cases").split(";"):
        calls = min(int(each.ask(f"calibrate {case}")) for each in (ours, peer))
        sides = (partial(each.ask, f"{calls} {case}") for each in (ours, peer))
        result = compare(*sides, rounds=101)
        times = "".join(f"{seconds * 1e6 / calls:>10.1f} us" for seconds in result[:2])
        print(f"{case:<44}{times}  {result.verdict(TARGET)}")


def main() -> None:
    for name in ("portable_time_two", "segmentation_ops"):
        build_in_place(PROJECT, name, Settings(sys.executable))
    version, folder = "{}.{}".format(*sys.version_info), PROJECT.state / "benchmark-nightly"
    with (
        Environment(PROJECT, folder, version).temporary("tf-nightly") as python,
        worker(python) as ours,
        worker(Path(sys.executable)) as peer,
    ):
        report(ours, peer)


if __name__ == "__main__":
    sys.exit(exit_status(main))
