"""Joins calls into one program, since tracing and compiling cost far more than a call."""

import itertools
from dataclasses import dataclass

import numpy as np

from tests.agreement.calls import ROWS, small


@dataclass
class Data:
    """A mode runs a program on this. It can be sent to another process."""

    rows: list  # The inputs of each row.
    shared: list  # For each input, whether all rows have the same one.
    differentiated: list  # The positions of the inputs that get a gradient.
    seeded: list  # The positions of the outputs that pass one back.
    seeds: list  # For each row, the gradients of those outputs.

    def variables(self):
        """Gives the row and the position of each distinct input that gets a gradient."""
        return [
            (row, position)
            for position in self.differentiated
            for row in range(1 if self.shared[position] else ROWS)
        ]

    def rows_with(self, variables, convert):
        """Returns the rows, with `variables` in their places, and each other input converted."""
        given = dict(zip(self.variables(), variables, strict=True))
        rows = []
        for row, inputs in enumerate(self.rows):
            rows.append([])
            for position, array in enumerate(inputs):
                if row and self.shared[position]:
                    rows[row].append(rows[0][position])
                else:
                    is_given = (row, position) in given
                    rows[row].append(given[row, position] if is_given else convert(array))
        return rows

    def summed(self, by_row):
        """Turns each row's gradients into those of `variables`."""
        gradients = []
        for position, each in zip(self.differentiated, zip(*by_row, strict=True), strict=True):
            gradients += [sum(each[1:], each[0])] if self.shared[position] else each
        return gradients


class Program:
    def __init__(self, calls):
        self.calls = calls
        rows = [[x for call in calls for x in call.rows[row]] for row in range(ROWS)]
        shared = [all(x is column[0] for x in column) for column in zip(*rows, strict=True)]
        self.data = Data(rows, shared, [], [], [[] for _ in rows])
        self._outputs, self._gradients = [[] for _ in rows], [[] for _ in rows]
        start, rng = 0, np.random.default_rng(0)
        for call in calls:
            self._add(call, start, rng)
            start += len(call.rows[0])

    def _add(self, call, start, rng):
        for row, inputs in enumerate([] if call.error else call.rows):
            outputs = list(map(np.asarray, call.reference(*inputs)))
            if call.gradient:
                if row == 0:
                    first = len(self._outputs[0])
                    self.data.differentiated += range(start, start + len(inputs))
                    self.data.seeded += range(first, first + len(outputs))
                seeds = [small(rng, y.shape, y.dtype) for y in outputs]
                self.data.seeds[row] += seeds
                self._gradients[row] += call.gradient(*inputs, *seeds)
            self._outputs[row] += outputs

    def function(self, ops):
        """Returns the function of one row's inputs. A model must keep what its `held` lists."""
        held = [[call.hold(ops)] if call.hold else [] for call in self.calls]

        def run(*inputs):
            rest = iter(inputs)
            return [
                y
                for call, own in zip(self.calls, held, strict=True)
                for y in call.run(ops, *own, *itertools.islice(rest, len(call.rows[0])))
            ]

        run.held = [each for own in held for each in own]
        return run

    def check(self, outputs, gradients):
        for row, (found, expected) in enumerate(zip(outputs, self._outputs, strict=True)):
            for pair in zip(found, expected, strict=True):
                _assert_same(*pair, f"An output of row {row}")
        for pair in zip(gradients, self.data.summed(self._gradients), strict=True):
            # A framework may add zeros to a gradient, which changes the sign of a zero.
            _assert_same(*(np.asarray(each) + np.zeros_like(each) for each in pair), "A gradient")


def _bits(array):
    """All NaNs count as one."""
    if array.dtype == object:
        return array.tolist()
    is_nan = array != array
    return is_nan.tobytes(), array[~is_nan].tobytes()


def _assert_same(found, expected, what):
    found, expected = np.asarray(found), np.asarray(expected)
    is_alike = (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert is_alike and _bits(found) == _bits(expected), f"{what} is {found!r}, not {expected!r}."
