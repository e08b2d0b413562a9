"""Reads and writes just outside a tensor. This needs a process to itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import tensorflow as tf

from tfop.testing import growth, memory_fill, worker
from tfop.testing.case import Case, to_arrays, with_shapes
from tfop.testing.compare import EXACT, Array
from tfop.testing.fine_split import FineSplit
from tfop.testing.guards import STRAY_ADVICE
from tfop.testing.guards.block import Block, Stray
from tfop.testing.guards.heap import Heap, Layout
from tfop.testing.input_roles import to_tensor
from tfop.testing.mismatched_shapes import with_mismatched_shapes
from tfop.testing.report import Failure

# As floats, these are a huge number, its like below zero, and NaN. One of them spoils any result.
_FILLS = (*memory_fill.FILLS, 0xFF)
_MOST_ELEMENTS = 1 << 16
_BLOCKS_TRIED = 64
# The heap never frees. A sample starts only below the first share of it, and stops at the second.
_SHARE_TO_START_AT, _SHARE_TO_STOP_AT = 0.1, 0.5
_SHAPES_ADVICE = (
    "These are not the sample's shapes, but a caller can pass them. The op must either stay in "
    "bounds or refuse them, in its shape rule or, in a native op, with OP_REQUIRES."
)
_TOO_MUCH = ("skipped", "The op allocates more than the guards can hold. Add a smaller sample.")


@dataclass(frozen=True)
class _Name:
    text: str
    unit: str = "byte"
    unit_size: int = 1


_UNKNOWN = _Name("a tensor that the op allocates")


class Bounds:
    def __init__(self) -> None:
        """Raises guards.Unavailable if they do not work here."""
        self._names: dict[Block, _Name] = {}
        self._inputs: Sequence[Array] = []
        self._result_if_full = _TOO_MUCH
        self._heap = Heap(self._give_up, self._report_runaway)

    @property
    def has_room_for_a_sample(self) -> bool:
        return self._heap.share_used < _SHARE_TO_START_AT

    def check(self, case: Case) -> str | None:
        self._result_if_full = _TOO_MUCH
        with FineSplit().set_to(True):
            self._watch(case, case.inputs)
            self._result_if_full = ("passed", "The guards ran out of room for grown samples.")
            self._watch_other_shapes(case)
            for series in growth.all_series(case, lambda inputs: self._watch(case, inputs)):
                for _ in series.samples(_MOST_ELEMENTS):
                    if self._heap.share_used > _SHARE_TO_STOP_AT:
                        return self._result_if_full[1]
        return None

    def _watch_other_shapes(self, case: Case) -> None:
        for inputs in with_mismatched_shapes(case.inputs):
            if self._heap.share_used > _SHARE_TO_STOP_AT:
                return
            growth.announce(inputs)
            try:
                self._watch(case, inputs)
            except Failure as error:
                raise Failure(f"{error}\n{_SHAPES_ADVICE}") from None
            except Exception:  # To refuse them is right.
                continue

    def _watch(self, case: Case, inputs: Sequence[Array]) -> list[Array]:
        first = self._run(case, inputs, Layout())
        self._run(case, inputs, Layout(flush_with_start=True))
        for fill in _FILLS[1:]:
            if not EXACT.agree(self._run(case, inputs, Layout(fill=fill)), first):
                self._find_margin_that_is_read(case, inputs, fill)
        return first

    def _run(self, case: Case, inputs: Sequence[Array], layout: Layout) -> list[Array]:
        tensors = list(map(to_tensor, inputs))  # These may lie in NumPy's memory.
        self._heap.layout, self._inputs, self._names = layout, inputs, {}
        arguments = case.roles.with_variables([tf.raw_ops.DeepCopy(x=x) for x in tensors])
        self._name("input", arguments)
        # Later blocks get another byte, as a copy between equal margins would leave no trace.
        layout.fill = _FILLS[_FILLS.index(layout.fill) - 1]
        try:
            outputs = case.call(*arguments)
            self._name("output", outputs)
        finally:
            if found := self._strays():
                raise Failure(found)
        return to_arrays(outputs)

    def _name(self, noun: str, tensors: Sequence[tf.Tensor]) -> None:
        for number, tensor in enumerate(tensors):
            if block := self._heap.block_of(tensor):
                self._names.setdefault(
                    block, _Name(f"{noun} {number}", "element", tensor.dtype.size)
                )

    def _find_margin_that_is_read(self, case: Case, inputs: Sequence[Array], fill: int) -> None:
        """A read between a tensor's end and its guard shows only in what it does to the outputs."""
        if case.excuse_to_vary(inputs):
            return

        def with_margin(place: int, byte: int) -> list[Array]:
            return self._run(case, inputs, Layout(other_fills={place: byte}))

        self._run(case, inputs, Layout())
        for place in range(min(len(self._heap.layout.blocks), _BLOCKS_TRIED)):
            others = [other for other in _FILLS if other != fill]
            for pair in ((fill, other) for other in others):
                # The bytes take turns, so that an op that merely varies is not blamed.
                runs = [with_margin(place, byte) for byte in pair * 3]
                repeats = all(map(EXACT.agree, runs, runs[2:]))
                if repeats and not EXACT.agree(runs[0], runs[1]):
                    name = self._names.get(self._heap.layout.blocks[place], _UNKNOWN)
                    finding = f"reads after the end of {name.text}, and uses what it finds there"
                    raise Failure(self._message([finding]))

    def _strays(self) -> str | None:
        findings = []
        for block in self._heap.layout.blocks:
            strays = list(block.strays())
            for side in ([s for s in strays if s.offset < 0], [s for s in strays if s.offset >= 0]):
                if side:
                    worst = min(side, key=lambda stray: (not stray.is_write, abs(stray.offset)))
                    findings.append(self._describe(block, worst))
        return self._message(findings) if findings else None

    def _describe(self, block: Block, stray: Stray) -> str:
        name = self._names.get(block, _UNKNOWN)
        verb = "writes" if stray.is_write else "reads"
        side = "before the start" if stray.offset < 0 else "after the end"
        return (
            f"{verb} {side} of {name.text}, at {name.unit} {stray.offset // name.unit_size} "
            f"where the last is {block.size // name.unit_size - 1}"
        )

    def _message(self, findings: list[str]) -> str:
        listed = ". It also ".join(findings[:4])
        return f"{with_shapes(self._inputs)}, the op {listed}.\n{STRAY_ADVICE}"

    def _give_up(self) -> None:
        worker.answer_and_exit(self._result_if_full)

    def _report_runaway(self) -> None:
        if found := self._strays():
            worker.answer_and_exit(("failed", found))
