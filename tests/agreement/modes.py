"""Makes calls in one mode of execution, and says where its answers differ from NumPy's."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from tests.agreement.programs import Program

CALLS_IN_A_PROGRAM = 64


@dataclass(frozen=True)
class Mode:
    name: str
    # It takes a function of one row's inputs, and a programs.Data. It returns the outputs of each
    # row, and the gradients of the data's variables.
    run: Callable
    places: tuple = ()  # The table of refusals knows the mode by these names.
    # Calls for which it gives different values never share a program.
    batch_of: Callable = lambda call: None
    tries_errors: bool = True


def _outcome(mode, ops, calls):
    """Returns None if all is right, an AssertionError for a wrong answer, or a refusal's text."""
    program = Program(calls)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            results = mode.run(program.function(ops), program.data)
        except Exception as error:
            ours = (each.message for each in warned if each.category is RuntimeWarning)
            return "\n".join(map(str, [f"{type(error).__name__}: {error}", *ours]))
    try:
        program.check(*results)
    except (AssertionError, ValueError) as difference:
        return AssertionError(difference)
    return None


def _wrong_answers(mode, ops, calls):
    if (outcome := _outcome(mode, ops, calls)) is None:
        return []
    halves = [calls[: len(calls) // 2], calls[len(calls) // 2 :]] if len(calls) > 1 else []
    narrowed = [fault for half in halves for fault in _wrong_answers(mode, ops, half)]
    return narrowed or [(calls, outcome)]


def _wrong_refusal(mode, ops, call, wanted):
    outcome = _outcome(mode, ops, [call])
    text = re.sub(r"\s+", " ", outcome) if isinstance(outcome, str) else ""
    if all(each in text for each in wanted):
        return []
    return [([call], f"It must fail with the words {wanted}, but: {text or 'it ran'}")]


def _short(value):
    text = " ".join(str(value).split())
    return text if len(text) < 900 else f"{text[:500]} ... {text[-400:]}"


def faults_in(mode, ops, calls, refusals):
    """Returns a description of each fault."""
    faults, batches = [], {}
    ours = [each for each in refusals if each.places & set(mode.places)]
    for call in calls:
        if refusal := next((each for each in ours if each.features & call.features), None):
            faults += _wrong_refusal(mode, ops, call, [f"Agreed>{call.op}", refusal.message])
        elif call.error:
            faults += _wrong_refusal(mode, ops, call, [call.error])
        else:
            batches.setdefault(mode.batch_of(call), []).append(call)
    for batch in batches.values():
        for start in range(0, len(batch), CALLS_IN_A_PROGRAM):
            faults += _wrong_answers(mode, ops, batch[start : start + CALLS_IN_A_PROGRAM])
    return [f"{mode.name}: {_short(calls)}\n  {_short(fault)}" for calls, fault in faults]
