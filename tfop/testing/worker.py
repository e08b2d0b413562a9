"""An object that lives in another process, so that its crash is only an exception here."""

from __future__ import annotations

import copyreg
import importlib.util
import mmap
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from multiprocessing.connection import Connection, Pipe
from typing import Any, NamedTuple, NoReturn

import numpy as np
import tensorflow as tf

from tfop.testing import sanitizers, simulated_gpu
from tfop.testing.fork_server import SECONDS_TO_START, Fork, search_path
from tfop.testing.registrations import Registrations, module_files
from tfop.testing.spawning import Spawn
from tfop.testing.system import IS_LINUX, usable_cores

_VARIABLES = {
    "GLIBC_TUNABLES": ":".join(
        [
            # Tensors then come straight from malloc, where memory_fill.py can fill them.
            "glibc.malloc.tcache_count=0",
            # New pages for each large tensor would cost more than the op does.
            f"glibc.malloc.mmap_threshold={1 << 24}",
            f"glibc.malloc.trim_threshold={1 << 28}",
        ]
    ),
    "TF_CPU_ALLOCATOR_USE_BFC": "false",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    # With few cores, calls from several threads would otherwise take turns.
    "TF_NUM_INTEROP_THREADS": "4",
    # The first process may hold most of the GPU.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "TF_CPP_MIN_LOG_LEVEL": "2",
}
# With this many, loops are split however few the cores, and not into halves.
_FEWEST_THREADS = 3


def _bfloat16() -> Any:
    return np.dtype(tf.bfloat16.as_numpy_dtype)


# TensorFlow 2.12's belongs to no module, so pickle cannot name it.
if _bfloat16().type.__module__ == "builtins":
    copyreg.pickle(type(_bfloat16()), lambda _: (_bfloat16, ()))


class Died(Exception):
    """The process crashed or hung, or a sanitizer found a fault in it. It takes no more calls."""


class _Announcement(NamedTuple):
    text: str


class _FileFinder:
    """Finds the modules that the first process imported by other means than sys.path."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        file = self._files.get(name)
        return importlib.util.spec_from_file_location(name, file) if file else None


class Worker:
    def __init__(self, payload: bytes, threads: int | None = None) -> None:
        """Starts a process with this one's op libraries, and unpickles the object there.

        `threads` is how many an op may use. By default, it is several.
        """
        threads = threads or max(_FEWEST_THREADS, usable_cores())
        registrations = Registrations.of_this_process()
        environment = os.environ | _VARIABLES
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  close() closes it.
        self._process: Fork | Spawn
        if IS_LINUX:
            self._connection, theirs = Pipe()
            with theirs:
                self._process = Fork(theirs.fileno(), self._log, environment)
        else:
            self._process = Spawn(self._log, environment)
            self._connection = self._process.connection
        try:
            surroundings = (environment, os.getcwd(), search_path(), module_files())
            self._exchange((surroundings, registrations, payload, threads), SECONDS_TO_START, 0)
        except BaseException:
            self.close()
            raise

    def call(self, method: str, *arguments: object, timeout: float) -> Any:
        logged = os.fstat(self._log.fileno()).st_size
        value = self._exchange((method, arguments), timeout, log_from=logged)
        # Some sanitizers let the process go on.
        if report := sanitizers.report_in(self._read_log(logged)):
            raise Died(f"A sanitizer found a fault.\n{report}")
        return value

    def _exchange(self, request: object, timeout: float, log_from: int) -> Any:
        deadline, doing = time.monotonic() + timeout, ""
        try:
            self._connection.send(request)
            while self._connection.poll(max(deadline - time.monotonic(), 0)):
                message = self._connection.recv()
                if isinstance(message, _Announcement):
                    doing = message.text
                    continue
                value, error = message
                if error:
                    raise RuntimeError(f"In the process that check_op started:\n{error}")
                return value
            cause = f"No answer in {timeout:g} s. If the op is just slow, raise timeout."
            cause += "\n" + (sanitizers.report_in(self._read_log(log_from)) or "")
        except (EOFError, ConnectionError):
            cause = self._cause_of_death(log_from)
        raise Died(f"{doing}\n{cause}".strip())

    def _read_log(self, start: int) -> str:
        # It must not seek, since the process shares the position, and writes there.
        if (size := os.fstat(self._log.fileno()).st_size) <= start:
            return ""
        with mmap.mmap(self._log.fileno(), size, access=mmap.ACCESS_READ) as log:
            return log[start:].decode(errors="replace")

    def _cause_of_death(self, logged: int) -> str:
        status = self._process.end()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        log = self._read_log(logged)
        if report := sanitizers.report_in(log):
            return f"A sanitizer found a fault.\n{report}"
        lines = log.strip().splitlines()
        # The frames of a stack trace would push the message out.
        frames = [line for line in lines if line.lstrip().startswith("@ ")]
        words = [line for line in lines if not line.lstrip().startswith("@ ")]
        return "\n".join([f"The process crashed ({how}).", *words[-12:], *frames[:8]])

    def close(self) -> None:
        self._process.end()
        self._connection.close()
        self._log.close()


class LazyWorker:
    """A worker that starts when it is first needed, and again after it has died."""

    def __init__(self, start: Callable[[], Worker], timeout: float) -> None:
        self._start, self._timeout = start, timeout
        self._worker: Worker | None = None

    @property
    def is_running(self) -> bool:
        return self._worker is not None

    def call(self, method: str, *arguments: object) -> Any:
        self._worker = self._worker or self._start()
        try:
            return self._worker.call(method, *arguments, timeout=self._timeout)
        except Died:
            self.close()
            raise

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None


class _Service(NamedTuple):
    connection: Connection
    payload: bytes


_service: _Service | None = None  # Only a worker has one.


def is_this_process() -> bool:
    return _service is not None


def announce(doing: str) -> None:
    """Says what this process is about to do, for the message of its death in the present call."""
    if _service:
        _service.connection.send(_Announcement(doing))


def answer_and_exit(value: object) -> NoReturn:
    """Ends a worker's present call from a place that cannot return, such as inside a kernel."""
    assert _service
    _service.connection.send((value, None))
    os._exit(0)


def another(threads: int) -> Worker:
    """Starts another worker with the object that this one started with."""
    assert _service
    return Worker(_service.payload, threads)


def _adopt(
    environment: dict[str, str], folder: str, path: list[str], files: dict[str, str]
) -> None:
    """The caller may have changed these since the fork server started."""
    os.environ.update(environment)
    os.chdir(folder)
    sys.path[:] = path
    sys.path_importer_cache.clear()
    sys.meta_path.append(_FileFinder(files))


def serve(descriptor: int) -> None:
    np.random.seed()  # Every fork would otherwise draw the same numbers.
    os.set_inheritable(descriptor, False)
    # With a copy, the caller sees the pipe close only once the exit status is settled.
    serve_over(Connection(os.dup(descriptor)))


def serve_over(connection: Connection) -> None:
    global _service
    # With this many, calls overlap however few the cores.
    tf.config.threading.set_inter_op_parallelism_threads(max(4, os.cpu_count() or 1))
    surroundings, registrations, payload, threads = connection.recv()
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    _service = _Service(connection, payload)
    try:
        _adopt(*surroundings)
        simulated_gpu.place_ops()
        target = registrations.restore(payload)
        connection.send((None, None))
        while True:
            method, arguments = connection.recv()
            connection.send((getattr(target, method)(*arguments), None))
    except Exception:
        connection.send((None, traceback.format_exc()))
