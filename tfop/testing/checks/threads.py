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
from tfop.testing.provoking_races import RaceBudget, on_a_core_of_its_own
from tfop.testing.report import Failure, Mismatch, Skip

_ADVICE = (
    "Each range of a loop must use its own begin and end, and share nothing that it writes with "
    "the others."
)
# This time goes to the largest input, where the threads of one call are the likeliest to race.
_CPU_SECONDS_TO_RACE = 0.2
_MOST_CALLS = 500


class ThreadsCheck:
    """A process has one number of threads for life, so a second worker has the single thread."""

    def __init__(self, timeout: float) -> None:
        self.worker = worker.LazyWorker(partial(worker.another, threads=1), timeout)

    @cached_property
    def _fine_split(self) -> FineSplit:
        return FineSplit()

    def run_unsplit(self, case: Case, inputs: Sequence[Array]) -> list[Array]:
        """This runs in the worker with one thread."""
        with self._fine_split.set_to(False):
            return case.run(inputs)

    def _on_one_thread(self, index: int, inputs: Sequence[Array]) -> list[Array]:
        try:
            answer = self.worker.call("run_unsplit", index, inputs)
        except worker.Died as error:
            answer = str(error)
        if isinstance(answer, str):
            raise Failure(f"On one thread: {answer}")
        return list(answer)

    def check(self, case: Case, index: int) -> None:
        if not worker.is_this_process():
            raise Skip("It needs a process with one thread, and so isolate=True.")
        case.skip_if_meant_to_vary()
        compare = partial(self._compare, case, partial(self._on_one_thread, index))
        largest = growth.GrownSample.of_sample(case)
        compare(largest)
        for series in growth.all_series(case):
            for grown in series.samples():
                compare(grown)
                largest = max(largest, grown, key=lambda each: each.elements)
        growth.announce(largest.inputs)
        with on_a_core_of_its_own():
            compare(largest, _CPU_SECONDS_TO_RACE)

    def _compare(
        self,
        case: Case,
        on_one_thread: growth.Run,
        grown: growth.GrownSample,
        cpu_seconds: float = 0,
    ) -> None:
        expected = on_one_thread(grown.inputs)
        for is_fine in self._fine_split.settings:
            names = (
                "with its loops split finely" if is_fine else "on many threads",
                "on one thread",
            )
            share = cpu_seconds / len(self._fine_split.settings)
            with self._fine_split.set_to(is_fine):
                for outputs in _results_unlike(case, grown.inputs, expected, share):
                    try:
                        check_alike(case, grown, outputs, expected, on_one_thread, names, _ADVICE)
                    except Mismatch:
                        if not EXACT.agree(on_one_thread(grown.inputs), expected):
                            case.skip_if_meant_to_vary(grown.inputs)
                            raise Skip(VARIES_ON_ONE_THREAD) from None
                        raise


def _results_unlike(
    case: Case, inputs: list[Array], known: list[Array], cpu_seconds: float
) -> Iterator[list[Array]]:
    """Calls the op once, and again until the time is spent. Yields each result that is news."""
    budget = RaceBudget(cpu_seconds)
    arguments = case.roles.arguments(inputs)
    for _ in range(_MOST_CALLS):
        outputs = to_arrays(case.call(*arguments))
        if not EXACT.agree(outputs, known):
            yield outputs
            known = outputs
        if budget.is_spent():
            return
        if case.roles.variables:  # The op may have changed them.
            arguments = case.roles.arguments(inputs)
