"""A state that travels whole, and calls on it that keep their order and do not race."""

from __future__ import annotations

import copy
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing import op_calls, worker
from tfop.testing.case import Case, to_arrays
from tfop.testing.compare import EXACT, Array
from tfop.testing.provoking_races import RaceBudget
from tfop.testing.report import Failure, Skip
from tfop.testing.states import saved_tensors

_STEPS, _THREADS = 3, 4
_MOST_CALLS_IN_A_LOOP, _SECONDS_IN_A_LOOP, _CPU_SECONDS_TO_RACE = 500, 0.02, 0.6
_States = list[Any]


def state(case: Case) -> str | None:
    if not case.states:
        raise Skip("The sample has no state.")
    calls = [
        [each for each in call.definition.inputs if each.state]
        for call in op_calls.portable_calls(lambda: _step(case, _stand_ins(case)))
        if call.definition.has_state and ">Tfop" not in call.definition.name
    ]
    may_change = any(each.changes_state for states in calls for each in states)
    _check_damaged_tensors(case)
    if not EXACT.agree(_history(case, _copies(case)), _history(case, _copies(case))):
        return "Two equal states give different results, so only restore's own checks were tried."
    if not may_change:
        _check_stays(case)
    for way, move in (("a pickle", copy.deepcopy), ("a checkpoint", _through_a_checkpoint)):
        _check_travels(case, way, move)
    if _fails(case, _copies(case)):
        return "A repeated call fails, so order and races were not tried."
    _check_order(case)
    # Other threads' calls may come between two of the function's own, and rightly change the end.
    _check_races(case, compares=len(calls) == 1 or not may_change)
    return None


def _stand_ins(case: Case) -> _States:
    return [each.for_one_call() for each in case.states]


def _copies(case: Case) -> _States:
    return copy.deepcopy([each.state for each in case.states])


def _contents(states: _States) -> list[Array]:
    """A hash table may list the same entries in another order."""
    arrays = to_arrays(saved_tensors(states))
    is_plain = (x.dtype.kind != "V" for x in arrays)
    return [
        np.sort(x if plain else x.astype(np.float32), axis=None)
        for x, plain in zip(arrays, is_plain, strict=True)
    ]


def _step(case: Case, states: _States) -> list[Array]:
    """An error is an outcome too, as when a reader comes to its end."""
    try:
        return to_arrays(case.call_on(states, *case.roles.arguments(case.inputs)))
    except tf.errors.OpError as error:
        return [np.array(type(error).__name__, object)]


def _fails(case: Case, states: _States) -> bool:
    try:
        for _ in range(_STEPS):
            case.call_on(states, *case.roles.arguments(case.inputs))
    except tf.errors.OpError:
        return True
    return False


def _history(case: Case, states: _States) -> list[Array]:
    return [y for _ in range(_STEPS) for y in _step(case, states)] + _contents(states)


def _check_stays(case: Case) -> None:
    before = _contents(states := _copies(case))
    _step(case, states)
    advice = "Calls that take a state as const overlap. To change it, take it without const."
    EXACT.check(_contents(states), before, ("in the state after a call", "before it"), advice)


def _through_a_checkpoint(states: _States) -> _States:
    others = [type(each).from_config(each.get_config()) for each in states]
    with tempfile.TemporaryDirectory() as folder:
        path = tf.train.Checkpoint(states=states).write(f"{folder}/states")
        tf.train.Checkpoint(states=others).read(path)
    return others


def _check_travels(case: Case, way: str, move: Callable[[_States], _States]) -> None:
    """The sample's state has travelled already, so the calls first give it something new."""
    _history(case, used := _copies(case))
    moved = move(used)
    names = (f"from a state that went through {way}", "from the original")
    advice = "save must give, and restore must take back, each member that a call changes."
    EXACT.check(_contents(moved), _contents(used), names, advice)
    EXACT.check(_history(case, moved), _history(case, used), names, advice)


def _check_damaged_tensors(case: Case) -> None:
    _step(case, used := _copies(case))
    for each in used:
        holder = each._tfop_state
        saved, before = holder.arrays(), _contents([each])
        for name in (name for name, x in saved.items() if x.ndim and len(x)):
            worker.announce(f"restore was given {name} with one row fewer than save gave.")
            try:
                holder.restore(saved | {name: saved[name][:-1]})
            except tf.errors.OpError:
                EXACT.check(_contents([each]), before, ("after a restore that failed", "before"))
                continue
            if len(holder.arrays()[name]) == len(saved[name]):
                raise Failure(
                    f"restore takes {name} with one row fewer than save gave, and makes up the "
                    "rest. It may read past the end. A file may be damaged, so check each shape."
                )
            holder.restore(saved)
    worker.announce("")


def _check_order(case: Case) -> None:
    variants = case.variants(_STEPS)

    def in_turn(states: _States, arguments: list[list[Any]]) -> list[tf.Tensor]:
        return [y for each in arguments for y in case.call_on(states, *each)]

    eager, traced = _copies(case), _copies(case)
    try:
        expected = in_turn(eager, list(map(case.roles.arguments, variants)))
    except tf.errors.OpError:
        return  # These inputs cannot follow each other.
    found = case.function(lambda x: in_turn(traced, x))(list(map(case.roles.arguments, variants)))
    names = (f"from {_STEPS} calls in one tf.function", "from the same calls eagerly")
    case.tolerance.check(
        to_arrays(found) + _contents(traced), to_arrays(expected) + _contents(eager), names
    )


def _loop_on(case: Case, states: _States) -> Callable[[int], list[Array]]:
    """Python's lock would keep short calls apart, so the calls loop inside a graph."""

    def loop(calls: tf.Tensor, *inputs: tf.Tensor) -> list[tf.Tensor]:
        def body(done: tf.Tensor) -> list[tf.Tensor]:
            case.call_on(states, *inputs)
            return [done + 1]

        tf.while_loop(lambda done: done < calls, body, [1], parallel_iterations=1)
        return case.call_on(states, *inputs)

    traced = case.function(loop)

    def run(calls: int) -> list[Array]:
        with tf.device("CPU"):
            return to_arrays(traced(tf.constant(calls), *case.roles.arguments(case.inputs)))

    return run


def _check_races(case: Case, compares: bool) -> None:
    alone, shared = _copies(case), _copies(case)
    run_alone, run_shared = _loop_on(case, alone), _loop_on(case, shared)
    run_alone(1), run_shared(1)
    start = time.process_time()
    run_alone(1), run_shared(1)
    seconds = max(time.process_time() - start, 1e-6) / 50  # Most of that was Python's.
    calls = min(_MOST_CALLS_IN_A_LOOP, 1 + int(_SECONDS_IN_A_LOOP / seconds))
    together, budget = threading.Barrier(_THREADS), RaceBudget(_CPU_SECONDS_TO_RACE)

    def compete(_: int) -> None:
        together.wait()
        run_shared(calls)

    names = (f"after {_THREADS} threads have called the op", "after as many calls in turn")
    advice = (
        "Calls that take a state as const overlap, so they must change nothing: no mutable member "
        "and no global."
    )
    with ThreadPoolExecutor(_THREADS) as pool:
        while not budget.is_spent():
            try:
                run_alone(calls * _THREADS)
                expected = run_alone(1) + _contents(alone)
            except tf.errors.OpError:
                return  # The state has come to its end.
            list(pool.map(compete, range(_THREADS)))
            found = run_shared(1) + _contents(shared)
            if compares:
                EXACT.check(found, expected, names, advice)
