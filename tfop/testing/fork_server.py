"""A process that has imported TensorFlow and never used it, so that its forks start at once.

The caller itself cannot be forked, because neither TensorFlow's threads nor CUDA survive that.
"""

from __future__ import annotations

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from typing import IO, NoReturn

from tfop.testing import sanitizers

SECONDS_TO_START = 600
_START = """
import gc, json, resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sys.path[:] = json.loads(sys.argv[1])
gc.disable()  # Collecting would slow the import, and make each fork copy its memory.
from tfop.testing import fork_server, worker
gc.freeze()
gc.enable()
"""
_SERVE_FORKS = _START + "fork_server.serve(int(sys.argv[2]), worker.serve)"
_SERVE_ONCE = _START + "worker.serve(int(sys.argv[2]))"


def search_path() -> list[str]:
    return [*map(str, sys.path), str(Path(__file__).parents[2])]


def _command(code: str, descriptor: int) -> list[str]:
    return [sys.executable, "-c", code, json.dumps(search_path()), str(descriptor)]


def _settings(environment: dict[str, str]) -> dict[str, str]:
    """TensorFlow and glibc read some variables only as they load. pytest's is none of those."""
    return {name: value for name, value in environment.items() if name != "PYTEST_CURRENT_TEST"}


@dataclass
class _Server:
    requests: socket.socket
    settings: dict[str, str]
    # A fork has none, as it shares the server that made it.
    process: subprocess.Popen[bytes] | None = None

    @classmethod
    def start(cls, environment: dict[str, str], log: IO[bytes]) -> _Server:
        requests, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                _command(_SERVE_FORKS, theirs.fileno()),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
            )
        return cls(requests, _settings(environment), process)

    def suits(self, environment: dict[str, str]) -> bool:
        if self.process is None:
            return True
        return self.process.poll() is None and self.settings == _settings(environment)


_server: _Server | None = None
_SERVER_LOCK = threading.Lock()


@atexit.register
def _stop_server() -> None:
    global _server
    server, _server = _server, None
    if server:
        server.requests.close()
        if server.process:
            server.process.kill()
            server.process.wait()


class Fork:
    """A new process that calls worker.serve(connection). It ends when this one does."""

    def __init__(self, connection: int, log: IO[bytes], environment: dict[str, str]) -> None:
        global _server
        self._status: int | None = None
        self._lifeline, theirs = socket.socketpair()
        # The lock keeps other threads from replacing the server before the fork exists.
        with _SERVER_LOCK:
            try:
                with theirs:
                    if not (_server and _server.suits(environment)):
                        _stop_server()
                        _server = _Server.start(environment, log)
                    sent = [theirs.fileno(), connection, log.fileno(), _server.requests.fileno()]
                    with suppress(ConnectionError):
                        socket.send_fds(_server.requests, [b"."], sent)
                if not wait([self._lifeline], SECONDS_TO_START):
                    raise TimeoutError(f"TensorFlow did not load in {SECONDS_TO_START} s.")
                if not self._lifeline.recv(1):  # The server died, and the log says why.
                    self._status = _server.process.wait() if _server.process else -signal.SIGKILL
            except BaseException:
                self._lifeline.close()
                _stop_server()
                raise

    def end(self) -> int:
        """Kills it if it still runs. Returns its exit status, or its signal as a negative."""
        with self._lifeline:
            if self._status is None:
                self._lifeline.shutdown(socket.SHUT_WR)
                self._status = int(self._lifeline.recv(16) or -signal.SIGKILL)
        return self._status


def serve(descriptor: int, work: Callable[[int], None]) -> None:
    """This is the server's loop. It ends when no process can ask it for more."""
    requests = socket.socket(fileno=descriptor)
    work = work if _can_fork() else _work_in_a_new_python
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Its children then leave no zombies.
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            requests.close()
            _exit_after(partial(_supervise, work, *descriptors))
        for each in descriptors:
            os.close(each)
    os._exit(0)


def _can_fork() -> bool:
    """It cannot if a plugin has started threads. NumPy's own stop at the first fork."""
    if not (child := os.fork()):
        os._exit(0)
    os.waitpid(child, 0)
    # ThreadSanitizer has a thread of its own, which it starts again in a fork.
    harmless = 2 if sanitizers.owner_of_memory() == "ThreadSanitizer" else 1
    for _ in range(20):  # A thread stays listed for a moment after its end.
        if len(os.listdir("/proc/self/task")) <= harmless:
            return True
        time.sleep(0.05)
    return False


def _work_in_a_new_python(connection: int) -> None:
    os.set_inheritable(connection, True)
    os.execv(sys.executable, _command(_SERVE_ONCE, connection))


def _supervise(
    work: Callable[[int], None], lifeline: int, connection: int, log: int, requests: int
) -> None:
    """Only a parent learns how a process ended, so each worker has one of its own."""
    global _server
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for output in (1, 2):
        os.dup2(log, output)
    if not (worker := os.fork()):
        os.close(lifeline)
        os.set_inheritable(requests, False)
        _server = _Server(socket.socket(fileno=requests), {})
        _exit_after(partial(work, connection))
    os.close(connection)
    try:
        os.write(lifeline, b".")
        os.read(lifeline, 1)  # This returns when the caller lets go, or dies.
    finally:
        os.kill(worker, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    os.write(lifeline, str(status).encode())


def _exit_after(function: Callable[[], None]) -> NoReturn:
    """A fork must never return to its parent's loop."""
    status = 1
    try:
        function()
        status = 0
    except SystemExit as error:
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
