"""A Runner in another process, which starts again after a crash."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from tfop.testing import pickling
from tfop.testing.report import Status
from tfop.testing.runner import BOUNDS, Runner
from tfop.testing.system import IS_LINUX
from tfop.testing.worker import Died, LazyWorker, Worker


class Isolated:
    def __init__(self, runner: Runner, timeout: float) -> None:
        try:
            payload = pickling.dumps(runner)
        except pickling.CloudpickleMissing:
            raise
        except Exception as error:
            raise TypeError(
                "check_op runs the op in another process, but the op, the reference or a sample "
                f"refers to something that cannot be sent there ({error}). Refer only to what "
                "the op needs, and not to a test's `self`. Or pass isolate=False."
            ) from None
        self._worker = LazyWorker(partial(Worker, payload), timeout)
        self._guarded = LazyWorker(partial(Worker, payload), timeout)  # Only BOUNDS runs in it.

    def run(self, name: str, index: int) -> tuple[Status, str]:
        try:
            if name == BOUNDS:
                return self._run_with_guards(index)
            status, detail = self._worker.call("run", name, index)
        except Died as error:
            return "failed", str(error)
        return status, detail

    def _run_with_guards(self, index: int) -> tuple[Status, str]:
        if not IS_LINUX:
            return "skipped", "Guard pages need Linux."
        if not self._guarded.is_running:
            try:
                obstacle = self._guarded.call("install_guards")
            except Died as error:  # The op has not run yet, so this is no fault of its own.
                obstacle = f"Guard pages do not work here. {error}"
            if obstacle:
                self._guarded.close()
                return "skipped", obstacle
        status, detail = self._guarded.call("run", BOUNDS, index)
        with suppress(Died):  # It ends if it had to answer from inside the kernel.
            if not self._guarded.call("guards_have_room"):
                self._guarded.close()
        return status, detail

    def input_dtypes(self, index: int) -> list[str]:
        return list(self._worker.call("input_dtypes", index))

    def close(self) -> None:
        self._guarded.close()
        self._worker.close()
