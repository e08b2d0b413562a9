"""The Python whose TensorFlow and packages doctor examines. It runs as one child process."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from tfop.base.process import QUIET_TENSORFLOW
from tfop.doctor import target_script as script
from tfop.doctor.elf import Elf
from tfop.doctor.installed import Installed
from tfop.doctor.report import Refusal
from tfop.doctor.target_script import Bindings, Kernel, Loaded, Reply, TensorFlow, ThreadPool
from tfop.project.runtime import TENSORFLOW_LOADER


class NoAnswer(Refusal):
    """A question raised an exception. The toolchain is at fault, unless the caller knows better."""

    def __init__(self, python: str, reason: str) -> None:
        message = f"Asking {python} about TensorFlow failed: {reason}"
        super().__init__("toolchain", message, "Reinstall TensorFlow, or pass --python.")
        self.reason = reason


class Crash(NoAnswer):
    """The process ended or hung. `reason` says how, and has the last lines that it printed."""


class TargetPython:
    def __init__(self, path: str, imports: Sequence[str] = ()) -> None:
        """`imports` are the modules to import after TensorFlow, as the user's program would."""
        self.path, self.imports = path, imports
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  close() closes it.
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [path, script.__file__, str(theirs.fileno())],
                env=os.environ | QUIET_TENSORFLOW,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def close(self) -> None:
        self._stop()
        self._connection.close()
        self._log.close()

    def _stop(self) -> int:
        """Ends the process, with any that it has started, and returns its exit status."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        return self._process.wait()

    def _exchange(self, request: bytes, seconds: float) -> Reply:
        try:
            self._connection.send_bytes(request)
            if self._connection.poll(seconds):
                return Reply(**json.loads(self._connection.recv_bytes()))
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):  # Python closes its files before it ends.
                self._process.wait(5)
            return Reply(exit_status=self._stop())
        self._stop()
        return Reply(timed_out=True)

    def _ask(self, question: Callable[..., object], *arguments: object, fork: bool = False) -> Any:
        logged = os.fstat(self._log.fileno()).st_size
        request = json.dumps([question.__name__, arguments, fork], default=str).encode()
        # The script times a fork by itself, and must get the chance to say so.
        reply = self._exchange(request, script.SECONDS_TO_ANSWER * (2 if fork else 1))
        if reply.error is not None:
            raise NoAnswer(self.path, reply.error)
        if reply.timed_out:
            ending = f"did not end in {script.SECONDS_TO_ANSWER} s"
        elif (status := reply.exit_status) is None:
            return reply.value
        else:
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            ending = f"crashed ({how})"
        start = max(logged, os.fstat(self._log.fileno()).st_size - 2000)
        output = os.pread(self._log.fileno(), 2000, start).decode(errors="replace")
        raise Crash(self.path, "\n".join([f"it {ending}.", *output.splitlines()[-6:]]))

    def _import(self, module: str, more_folders: list[Path]) -> None:
        try:
            self._ask(script.import_module, module, more_folders)
        except NoAnswer as error:
            message = f"{self.path} cannot import {module} ({error.reason})."
            raise Refusal("toolchain", message, "Install it there, or pass --python.") from None

    @cached_property
    def search_path(self) -> list[Path]:
        try:
            folders = [Path(folder) for folder in self._ask(script.search_path)]
        except NoAnswer as error:
            message = f"{self.path} is not a Python, or does not run: {error.reason}"
            raise Refusal("toolchain", message, "Pass --python ENV/bin/python.") from None
        # What --import names may lie in the working folder.
        return [*folders, Path.cwd()] if self.imports else folders

    @cached_property
    def installed(self) -> Installed:
        return Installed(self.search_path)

    @cached_property
    def tensorflow(self) -> TensorFlow:
        """Imports it. The questions about libraries and graphs need that to be done."""
        try:
            built_in_ops = self._ask(script.import_tensorflow, TENSORFLOW_LOADER)
        except Crash:
            raise
        except NoAnswer as error:
            finding, _, advice = error.reason.partition("\n")
            raise Refusal("toolchain", finding, advice) from None
        for module in self.imports:
            self._import(module, [Path.cwd()])
        return TensorFlow(**self._ask(script.describe, built_in_ops))

    def bindings(self, library: Elf) -> Bindings:
        return Bindings(**self._ask(script.bindings, library.needed, sorted(library.undefined)))

    def load(self, library: Path) -> Loaded:
        answer = self._ask(script.load, library.absolute(), fork=True)
        answer["kernels"] = [Kernel(**each) for each in answer["kernels"]]
        answer["threads"] = answer["threads"] and ThreadPool(**answer["threads"])
        return Loaded(**answer)

    def delegate_ops(self, library: Path) -> list[str]:
        return list(self._ask(script.delegate_ops, library.absolute(), fork=True))

    def graph_nodes(self, file: Path) -> dict[str, int] | None:
        nodes: dict[str, int] | None = self._ask(script.graph_nodes, file, fork=True)
        return nodes

    def origin_of(self, function: str) -> script.Origin:
        origin: script.Origin = self._ask(script.origin_of, function)
        return origin

    def hdf5_configs(self, file: Path) -> list[str]:
        self._import("h5py", [])
        return list(self._ask(script.hdf5_configs, file, fork=True))
