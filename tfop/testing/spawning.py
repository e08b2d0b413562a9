"""A worker's process, on a system where TensorFlow's import cannot be forked."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Listener
from typing import IO

from tfop.testing.fork_server import search_path

# It connects first, so that the caller sees it die if the import fails.
_START = """
import json, sys
from multiprocessing.connection import Client
address, key, path = json.load(sys.stdin)
connection = Client(address, authkey=key.encode())
sys.path[:] = path
from tfop.testing import worker
worker.serve_over(connection)
"""


class Spawn:
    """It serves as a Fork does, but it imports TensorFlow itself."""

    def __init__(self, log: IO[bytes], environment: dict[str, str]) -> None:
        key = os.urandom(16).hex()
        with Listener(authkey=key.encode()) as listener:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
            assert self._process.stdin
            with self._process.stdin as start:
                start.write(json.dumps([listener.address, key, search_path()]).encode())
            self.connection = listener.accept()

    def end(self) -> int:
        with suppress(subprocess.TimeoutExpired):  # One that has crashed keeps its own status.
            self._process.wait(0.2)
        self._process.kill()
        return self._process.wait()
