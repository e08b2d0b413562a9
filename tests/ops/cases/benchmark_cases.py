"""What `benchmark` runs, prints and refuses. No case asserts a real time."""

import io
import unittest
from contextlib import redirect_stdout
from functools import partial
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from tfop.testing import benchmark, timing

X = np.float32([1, 2, 3])


def printed(*arguments, **options):
    with redirect_stdout(io.StringIO()) as output:
        return benchmark(*arguments, rounds=2, **options), output.getvalue()


class Method(unittest.TestCase):
    def setUp(self):
        self.now, self.order = 0, ""
        self.addCleanup(mock.patch.stopall)
        mock.patch.object(timing, "time", perf_counter=lambda: self.now).start()

    def side(self, name, seconds):
        def call():
            self.now += seconds.pop(0) if isinstance(seconds, list) else seconds
            self.order += name

        return call

    def test_sides_take_turns_and_a_pause_moves_no_figure(self):
        result = timing.compare(self.side("a", [2, 3, 900, 5, 4]), self.side("b", 2), rounds=5)
        self.assertEqual(self.order, "abbaabbaab")
        self.assertEqual(result, (4, 2, 2, (1.5, 2.5)))
        self.assertEqual(result.verdict(1.5), "2.00, over the target of 1.5")

    def test_the_slower_side_sizes_the_rounds(self):
        for seconds, expected in [(1e-3, (101, 10)), (1, (29, 1)), (60, (5, 1))]:
            sides = self.side("a", seconds), self.side("b", 1e-6)
            self.assertEqual(timing.calibrate(sides), expected)

    def test_waiting_counts(self):
        self.assertEqual(timing.seconds_per_call(self.side("a", 1), 4, self.side("w", 8)), 3)


class Benchmark(unittest.TestCase):
    def test_forms_of_samples(self):
        def op(pair, axis, words):
            self.assertTrue(tf.is_tensor(pair[1]) and axis == 0 and words == "as it is")
            return tf.concat(pair, axis)

        timings, output = printed(op, iter([([X, tf.constant(X)], 0, "as it is")]), op)
        self.assertEqual([(t.sample, t.mode) for t in timings], [(0, "eager"), (0, "graph")])
        for each in timings:
            low, high = each.comparison.spread
            self.assertTrue(0 < low <= each.comparison.ratio <= high and str(each) in output)
        timings, output = printed(tf.square, [([1.0, 2.0],), (3.0,)], modes="graph")
        self.assertEqual([(t.sample, t.comparison) for t in timings], [(0, None), (1, None)])
        self.assertNotIn("ratio", output)

    def test_a_variable_stays_one_and_keeps_its_value(self):
        def step(variable):
            return variable.assign_add(X)

        variable = tf.Variable(X)
        self.assertEqual(len(printed(step, [(variable,)], step)[0]), 2)
        np.testing.assert_array_equal(variable, X)

    def test_no_rewrite_drops_an_op(self):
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
                printed(lambda x: -(-(-(-x))), [(X,)], modes="graph", **options)  # noqa: B002
            return counts

        self.addCleanup(tf.config.run_functions_eagerly, False)
        tf.config.run_functions_eagerly(True)
        self.assertEqual((negations_run(rewrites=True), negations_run()), ([0], [4]))
        self.assertTrue(tf.config.functions_run_eagerly())
        self.assertFalse(tf.config.optimizer.get_experimental_options()["disable_meta_optimizer"])

    def test_asynchronous_calls_are_awaited(self):
        wait = mock.Mock(wraps=context.async_wait)
        with mock.patch.object(context, "async_wait", wait), context.execution_mode(context.ASYNC):
            printed(tf.square, [(X,)], modes="eager")
        self.assertGreaterEqual(wait.call_count, 2)

    def test_graph_that_would_do_no_work_is_not_timed(self):
        for baseline, reason in [
            (np.square, "The baseline cannot be traced"),
            (lambda x: tf.square(X), "The baseline uses no input"),
            (lambda x: tf.fill(tf.shape(x), 1.0) * X * X, "The baseline uses no input"),
        ]:
            timings, output = printed(tf.square, [(X,)], baseline)
            self.assertEqual([each.mode for each in timings], ["eager"])
            self.assertIn(reason, output)

    def test_mistakes(self):
        square = partial(printed, tf.square)
        for error, message, call in [
            (TypeError, "must be callables", lambda: square([(X,)], X)),
            (ValueError, "samples is empty", lambda: square([])),
            (TypeError, r"write \(x,\)", lambda: square([X])),
            (ValueError, "The op fails on sample 1", lambda: square([(X,), ("text",)])),
            (ValueError, "modes is", lambda: square([(X,)], modes="xla")),
            (ValueError, "rounds is 0", lambda: benchmark(tf.square, [(X,)], rounds=0)),
            (ValueError, r"at \[1\] is 4.0 from the op", lambda: square([(X,)], tf.abs)),
            (TypeError, "returns a generator", lambda: square([(X,)], lambda x: (y for y in x))),
            (ValueError, "Nothing could", lambda: square([(X,)], np.square, modes="graph")),
            (ValueError, "outside any", tf.function(lambda: square([(X,)]), autograph=False)),
        ]:
            self.assertRaisesRegex(error, message, call)
        self.assertEqual(len(square([(X,)], tf.abs, same_results=False)[0]), 2)


if __name__ == "__main__":
    unittest.main()
