"""The same result from one thread as from several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from tfop.testing import growth, worker
from tfop.testing.case import Case, to_arrays
from tfop.testing.checks.repetition import VARIES_ON_ONE_THREAD
from tfop.testing.compare import EXACT, Array
from tfop.testing.fine_split import FineSplit
from tfop.testing.growth.tolerance import check_alike
from tfop.testing.racing import Effort, on_a_core_of_its_own
from tfop.testing.report import Failure, Mismatch, Skip

_ADVICE = (
    "Each range of a loop must use its own begin and end, and share nothing that it writes with "
    "the others."
)
# For calls on the largest input, where a race among the threads of one call is the likeliest.
_CPU_SECONDS_TO_RACE = 0.2
_MOST_CALLS = 500


class Threads:
    """A process has one number of threads for life, so the single one is in a twin of this."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._twin: worker.Worker | None = None

    @cached_property
    def _fine_split(self) -> FineSplit:
        return FineSplit()

    def run_unsplit(self, case: Case, inputs: Sequence[Array]) -> list[Array]:
        """What the twin does."""
        with self._fine_split.set_to(False):
            return case.run(inputs)

    def _on_one_thread(self, index: int, inputs: Sequence[Array]) -> list[Array]:
        self._twin = self._twin or worker.twin(threads=1)
        try:
            answer = self._twin.call("run_unsplit", index, inputs, timeout=self._timeout)
        except worker.Died as error:
            self.close()
            answer = str(error)
        if isinstance(answer, str):
            raise Failure(f"On one thread: {answer}")
        return list(answer)

    def check(self, case: Case, index: int) -> None:
        if not worker.is_this_process():
            raise Skip("It needs a process with one thread, and so isolate=True.")
        case.skip_if_meant_to_vary()
        compare = partial(self._compare, case, partial(self._on_one_thread, index))
        largest = growth.Rung.of_sample(case)
        compare(largest)
        for way in growth.ways(case):
            for rung in way.rungs():
                compare(rung)
                largest = max(largest, rung, key=lambda each: each.elements)
        growth.announce(largest.inputs)
        with on_a_core_of_its_own():
            compare(largest, _CPU_SECONDS_TO_RACE)

    def _compare(
        self, case: Case, on_one_thread: growth.Run, rung: growth.Rung, cpu_seconds: float = 0
    ) -> None:
        expected = on_one_thread(rung.inputs)
        for is_fine in self._fine_split.settings:
            names = (
                "with its loops split finely" if is_fine else "on many threads",
                "on one thread",
            )
            share = cpu_seconds / len(self._fine_split.settings)
            with self._fine_split.set_to(is_fine):
                for outputs in _results_unlike(case, rung.inputs, expected, share):
                    try:
                        check_alike(case, rung, outputs, expected, on_one_thread, names, _ADVICE)
                    except Mismatch:
                        if not EXACT.agree(on_one_thread(rung.inputs), expected):
                            case.skip_if_meant_to_vary(rung.inputs)
                            raise Skip(VARIES_ON_ONE_THREAD) from None
                        raise

    def close(self) -> None:
        if self._twin:
            self._twin.close()
            self._twin = None


def _results_unlike(
    case: Case, inputs: list[Array], known: list[Array], cpu_seconds: float
) -> Iterator[list[Array]]:
    """Calls the op once, and again until the time is spent. Yields each result that is news."""
    effort = Effort(cpu_seconds)
    arguments = case.roles.arguments(inputs)
    for _ in range(_MOST_CALLS):
        outputs = to_arrays(case.call(*arguments))
        if not EXACT.agree(outputs, known):
            yield outputs
            known = outputs
        if effort.is_spent():
            return
        if case.roles.variables:  # The op may have changed them.
            arguments = case.roles.arguments(inputs)
