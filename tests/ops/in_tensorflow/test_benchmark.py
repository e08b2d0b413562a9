"""What `benchmark` runs, prints and refuses. No test asserts a real time."""

from functools import partial
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.eager import context

from tfop.testing import benchmark, timing
from tfop.testing.checks import repetition

X = np.float32([1, 2, 3])
briefly = partial(benchmark, rounds=2)


class Clock:
    """Its time passes only in the calls that `side` makes."""

    def __init__(self):
        self.now, self.order = 0, ""

    def perf_counter(self):
        return self.now

    def side(self, name, seconds):
        def call():
            self.now += seconds.pop(0) if isinstance(seconds, list) else seconds
            self.order += name

        return call


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(timing, "time", Clock())
    return timing.time


def test_sides_take_turns_and_a_pause_moves_no_figure(clock):
    result = timing.compare(clock.side("a", [2, 3, 900, 5, 4]), clock.side("b", 2), rounds=5)
    assert clock.order == "abbaabbaab"
    assert result == (4, 2, 2, (1.5, 2.5))
    assert result.verdict(1.5) == "2.00, over the target of 1.5"


def test_the_slower_side_sizes_the_rounds(clock):
    for seconds, expected in [(1e-3, (101, 10)), (1, (29, 1)), (60, (5, 1))]:
        assert timing.calibrate((clock.side("a", seconds), clock.side("b", 1e-6))) == expected


def test_waiting_counts(clock):
    assert timing.seconds_per_call(clock.side("a", 1), 4, clock.side("w", 8)) == 3


def test_forms_of_samples(capsys):
    def op(pair, axis, words):
        assert tf.is_tensor(pair[1]) and axis == 0 and words == "as it is"
        return tf.concat(pair, axis)

    timings = briefly(op, iter([([X, tf.constant(X)], 0, "as it is")]), op)
    output = capsys.readouterr().out
    assert [(t.sample, t.mode) for t in timings] == [(0, "eager"), (0, "graph")]
    for each in timings:
        low, high = each.comparison.spread
        assert 0 < low <= each.comparison.ratio <= high and str(each) in output
    timings = briefly(tf.square, [([1.0, 2.0],), (3.0,)], modes="graph")
    assert [(t.sample, t.comparison) for t in timings] == [(0, None), (1, None)]
    assert "ratio" not in capsys.readouterr().out


def test_a_variable_stays_one_and_keeps_its_value():
    def step(variable):
        return variable.assign_add(X)

    variable = tf.Variable(X)
    assert len(briefly(step, [(variable,)], step)) == 2
    np.testing.assert_array_equal(variable, X)


def negations_run(**options):
    def run_once(sides, *_):
        context.enable_run_metadata()
        sides[0]()
        graphs = context.export_run_metadata().function_graphs
        context.disable_run_metadata()
        nodes = [n for each in graphs for g in each.partition_graphs for n in g.node]
        counts.append(sum(node.op == "Neg" for node in nodes))
        return 1, 1

    counts = []
    with mock.patch.object(timing, "calibrate", run_once):
        briefly(lambda x: -(-(-(-x))), [(X,)], modes="graph", **options)  # noqa: B002
    return counts


def test_no_rewrite_drops_an_op(request):
    request.addfinalizer(partial(tf.config.run_functions_eagerly, False))
    tf.config.run_functions_eagerly(True)
    assert (negations_run(rewrites=True), negations_run()) == ([0], [4])
    assert tf.config.functions_run_eagerly()
    assert not tf.config.optimizer.get_experimental_options()["disable_meta_optimizer"]


def test_asynchronous_calls_are_awaited():
    wait = mock.Mock(wraps=context.async_wait)
    with mock.patch.object(context, "async_wait", wait), context.execution_mode(context.ASYNC):
        briefly(tf.square, [(X,)], modes="eager")
    assert wait.call_count >= 2


def test_graph_that_would_do_no_work_is_not_timed(capsys):
    for baseline, reason in [
        (np.square, "The baseline cannot be traced"),
        (lambda x: tf.square(X), "The baseline uses no input"),
        (lambda x: tf.fill(tf.shape(x), 1.0) * X * X, "The baseline uses no input"),
    ]:
        assert [each.mode for each in briefly(tf.square, [(X,)], baseline)] == ["eager"]
        assert reason in capsys.readouterr().out


def test_mistakes():
    square = partial(briefly, tf.square)
    for error, message, call in [
        (TypeError, "must be callables", lambda: square([(X,)], X)),
        (ValueError, "samples is empty", lambda: square([])),
        (TypeError, r"write \(x,\)", lambda: square([X])),
        (ValueError, "The op fails on sample 1", lambda: square([(X,), ("text",)])),
        (ValueError, "modes is", lambda: square([(X,)], modes="xla")),
        (ValueError, "rounds is 0", lambda: square([(X,)], rounds=0)),
        (ValueError, r"at \[1\] is 4.0 from the op", lambda: square([(X,)], tf.abs)),
        (TypeError, "returns a generator", lambda: square([(X,)], lambda x: (y for y in x))),
        (ValueError, "Nothing could", lambda: square([(X,)], np.square, modes="graph")),
        (ValueError, "outside any", tf.function(lambda: square([(X,)]), autograph=False)),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert len(square([(X,)], tf.abs, same_results=False)) == 2


def test_check_of_races_takes_a_call_between_two_ticks_of_the_clocks():
    with mock.patch.object(repetition, "time", monotonic=lambda: 1.0, process_time=lambda: 1.0):
        assert repetition._calls_in_a_loop(lambda: None) > 1
