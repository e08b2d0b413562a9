"""A Runner in another process, which starts again after a crash."""

from __future__ import annotations

from tfop.testing import pickling
from tfop.testing.report import Status
from tfop.testing.runner import BOUNDS, Runner
from tfop.testing.system import IS_LINUX
from tfop.testing.worker import Died, Worker


class Isolated:
    def __init__(self, runner: Runner, timeout: float) -> None:
        try:
            self._payload = pickling.dumps(runner)
        except pickling.CloudpickleMissing:
            raise
        except Exception as error:
            raise TypeError(
                "check_op runs the op in another process, but the op, the reference or a sample "
                f"refers to something that cannot be sent there ({error}). Refer only to what "
                "the op needs, and not to a test's `self`. Or pass isolate=False."
            ) from None
        self._timeout = timeout
        self._worker: Worker | None = None
        self._guarded: Worker | None = None  # For BOUNDS alone.

    def _started(self) -> Worker:
        self._worker = self._worker or Worker(self._payload)
        return self._worker

    def run(self, name: str, index: int) -> tuple[Status, str]:
        try:
            if name == BOUNDS:
                return self._run_with_guards(index)
            status, detail = self._started().call("run", name, index, timeout=self._timeout)
        except Died as error:
            self.close()
            return "failed", str(error)
        return status, detail

    def _run_with_guards(self, index: int) -> tuple[Status, str]:
        if not IS_LINUX:
            return "skipped", "Guard pages need Linux."
        if not self._guarded:
            self._guarded = Worker(self._payload)
            try:
                obstacle = self._guarded.call("install_guards", timeout=self._timeout)
            except Died as error:  # The op has not run yet, so this is no fault of its own.
                obstacle = f"Guard pages do not work here. {error}"
            if obstacle:
                self._close_guarded()
                return "skipped", obstacle
        status, detail = self._guarded.call("run", BOUNDS, index, timeout=self._timeout)
        try:
            has_room = self._guarded.call("guards_have_room", timeout=self._timeout)
        except Died:  # It had to answer from inside the kernel.
            has_room = False
        if not has_room:
            self._close_guarded()
        return status, detail

    def _close_guarded(self) -> None:
        if self._guarded:
            self._guarded.close()
            self._guarded = None

    def input_dtypes(self, index: int) -> list[str]:
        return list(self._started().call("input_dtypes", index, timeout=self._timeout))

    def close(self) -> None:
        self._close_guarded()
        if self._worker:
            self._worker.close()
            self._worker = None
