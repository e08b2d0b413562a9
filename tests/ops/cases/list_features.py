"""Tests of the ops in data/list_ops.cc.

This is a program, since it runs with each TensorFlow, and under sanitizers.
"""

import gc
import mmap
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from lists import ops
from segmentation_cases import seeded, values
from tensorflow.python.framework import op_def_registry

Invalid = tf.errors.InvalidArgumentError
X = values((5, 3), np.float32)


def static_shapes(function, *shapes):
    specs = [each if isinstance(each, tf.TensorSpec) else tf.TensorSpec(each) for each in shapes]
    outputs = tf.function(function).get_concrete_function(*specs).structured_outputs
    return [None if y.shape.rank is None else y.shape.as_list() for y in tf.nest.flatten(outputs)]


class Lists(tf.test.TestCase):
    def test_short_and_long_lists_of_inputs(self):
        for count in (1, 2, 17, 300):
            terms = [X + i for i in range(count)]
            self.assertAllEqual(ops.sum_all(terms), sum(terms))

    def test_lists_of_outputs(self):
        for part, expected in zip(ops.cut(X, [1, 0, 4], 3), np.split(X, [1, 1]), strict=True):
            self.assertAllEqual(part, expected)
        self.assertAllEqual(ops.copies(["a", "b" * 50], N=40), [["a", "b" * 50]] * 40)

    def test_lists_of_two_lengths_beside_tensors(self):
        def weigh(x):
            return ops.weigh([x + 1, x[0]], 2.0, [1, 2, 3])

        for (first, second), count in (weigh(X), tf.function(weigh)(tf.constant(X))):
            self.assertAllEqual(first, 2 * X + 2)
            self.assertAllEqual(second, 2 * X[0])
            self.assertEqual(count, 3)
        self.assertEqual(static_shapes(weigh, [None, 3]), [[None, 3], [3], []])

    def test_graph_knows_the_shapes(self):
        self.assertEqual(static_shapes(lambda x: ops.copies(x, N=2), [None, 4]), [[None, 4]] * 2)
        for shapes, expected in [
            (([None, 1], [3]), [None, 3]),
            (([None, 1], [7, None]), [7, None]),
            (([1], [None], [1]), [None]),
            (([2], None), None),
        ]:
            self.assertEqual(static_shapes(lambda *xs: ops.sum_all(xs), *shapes), [expected])

    def test_saved_model_keeps_the_lengths(self):
        model = tf.Module()
        model.f = tf.function(lambda x: ops.sum_all(ops.cut(x, [1, 4], 2)), [tf.TensorSpec([5, 3])])
        tf.saved_model.save(model, self.get_temp_dir())
        self.assertAllEqual(tf.saved_model.load(self.get_temp_dir()).f(X), X[:1] + X[1:])

    def test_errors_name_the_item(self):
        message = r"terms\[1\] has the shape \[2\], which does not broadcast with \[5, 3\]"
        self.assertRaisesRegex(Invalid, message, ops.sum_all, [X, X[0, :2]])
        with self.assertRaisesRegex(ValueError, message):
            static_shapes(lambda *xs: ops.sum_all(xs), [5, 3], [2])
        self.assertRaisesRegex(Invalid, "at least minimum 1", ops.copies, X, N=0)


class Broadcasting(tf.test.TestCase):
    def check(self, shapes, dtype):
        mask, a, b = values(shapes[0], int) > 0, values(shapes[1], dtype), values(shapes[2], dtype)
        b = np.asarray(b + 100, dtype)
        np.testing.assert_array_equal(ops.choose(mask, a, b), np.where(mask, a, b), strict=True)

    @seeded
    @given(
        mutually_broadcastable_shapes(num_shapes=3, max_dims=5, min_side=0, max_side=9),
        st.sampled_from([np.int16, np.float32, np.int64]),
    )
    def test_as_in_numpy(self, shapes, dtype):
        self.check(shapes.input_shapes, dtype)

    def test_across_blocks_and_threads(self):
        for whole in [(70_001, 3), (3, 70_001), (61, 7, 301), (41, 2500, 2), (600, 255)]:
            kept = np.ndindex((2,) * len(whole))
            parts = [tuple(np.where(keep, whole, 1).tolist()) for keep in kept]
            for first, second in zip(parts, parts[1:] + parts[:1], strict=True):
                self.check([first, whole, second], np.float32)

    def test_strings(self):
        chosen = ops.choose([[True], [False]], ["a", "b" * 40], "c")
        self.assertAllEqual(chosen, [["a", "b" * 40], ["c", "c"]])

    def test_input_that_does_not_fit_the_output(self):
        self.assertRaisesRegex(Invalid, r"x has the shape \[5, 3\], but y", ops.spread, X, [5, 4])


class Sizes(tf.test.TestCase):
    def test_values_decide_the_shape(self):
        for dtype in (np.int32, np.int64):
            self.assertAllEqual(ops.spread(X, dtype([2, 5, 3])), [X, X])
        self.assertEqual(ops.spread(1.0, np.int32([])).shape, [])

    def test_graph_knows_what_is_constant(self):
        def shapes(size, *more):
            return static_shapes(lambda *given: ops.spread(1.0, size(*given)), *more)[0]

        self.assertEqual(shapes(lambda: [2, 3]), [2, 3])
        self.assertEqual(shapes(lambda n: [n, 3], tf.TensorSpec([], tf.int32)), [None, 3])
        self.assertEqual(shapes(tf.shape, [4, 5]), [4, 5])
        self.assertEqual(shapes(tf.identity, tf.TensorSpec([2], tf.int64)), [None, None])
        self.assertIsNone(shapes(tf.identity, tf.TensorSpec(None, tf.int64)))
        self.assertEqual(
            static_shapes(lambda x: ops.cut(x, [1, 4], 2), [None, 3]), [[1, 3], [4, 3]]
        )

    def test_bad_values(self):
        for size, message in [
            ([-1], "negative size"),
            ([-(2**63)], "out of range"),
            ([2**40, 2**40], "too large"),
            ([[1]], "size must have rank 1"),
            ([1] * 300, "at most 253"),
        ]:
            self.assertRaisesRegex(Invalid, message, ops.spread, 1.0, np.int64(size))
        self.assertRaisesRegex(
            ValueError, "add up to 5", static_shapes, lambda: ops.cut(X, [1, 1], 2)
        )


LOAD_MOVED = """
import sys, lists, tensorflow as tf
print(tf.saved_model.load(sys.argv[1]).look_up([1, 0]).numpy())
"""


class State(tf.test.TestCase):
    def file(self, content, name="table"):
        path = Path(self.get_temp_dir(), f"{self._testMethodName} {name} é")
        path.write_bytes(content)
        return str(path)

    def test_is_built_once_for_all_threads_and_nodes(self):
        path = self.file(b"ab")
        calls = [lambda: ops.look_up(path, [1]), lambda: ops.look_up_in([1], path)]
        calls += [tf.function(call, autograph=False) for call in calls]
        with ThreadPoolExecutor(4) as threads:
            results = list(threads.map(lambda call: call(), calls * 20))
        self.assertEqual({int(each.found[0]) for each in results}, {ord("b")})
        self.assertLen({int(each.counts[0]) for each in results}, 1)

    def test_bytes_are_told_apart_by_content(self):
        numbers = [
            int(ops.look_up(b"x" * 99 + e, [99], False).counts[0]) for e in (b"a", b"b", b"a")
        ]
        self.assertEqual(numbers, [numbers[0], numbers[0] + 1, numbers[0]])

    def test_changed_file_is_read_again_and_a_removed_one_is_kept(self):
        self.assertAllEqual(ops.look_up(self.file(b"a"), [0]).found, [ord("a")])
        self.assertAllEqual(ops.look_up(path := self.file(b"bb"), [0]).found, [ord("b")])
        os.remove(path)
        self.assertAllEqual(ops.look_up(path, [0]).found, [ord("b")])

    def test_graph_neither_folds_nor_merges_a_call(self):
        path = self.file(b"a")
        for call in (lambda: ops.look_up(path, [0]), lambda: ops.look_up_in([0], path)):

            def around_a_write(call=call):
                before = call().found
                tf.io.write_file(path, "z")
                return tf.concat([before, call().found], 0)

            function = tf.function(around_a_write, autograph=False)
            for content in b"bc":
                self.file(bytes([content]))
                self.assertAllEqual(function(), [content, ord("z")])

    def test_only_an_op_that_could_name_a_file_is_stateful(self):
        ops_here = ("LookUp", "LookUpIn", "Spread", "Echo")
        stateful = [op for op in ops_here if op_def_registry.get(op).is_stateful]
        self.assertEqual(stateful, ["LookUp", "LookUpIn"])

    def test_change_that_leaves_the_size_and_the_times_is_seen(self):
        # Only the first write through a mapping gives the file a new time.
        with open(path := self.file(b"a"), "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            for content in b"bcb":
                mapped[0] = content
                self.assertAllEqual(ops.look_up(path, [0]).found, [content])
        time.sleep(2.2)  # After that long, the op trusts the file's stamp.
        self.assertAllEqual(ops.look_up(path, [0]).found, [ord("b")])
        before = os.stat(path)
        os.utime(self.file(b"d"), ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertAllEqual(ops.look_up(path, [0]).found, [ord("d")])

    def test_old_states_are_freed(self):
        alive = [int(ops.look_up(b"%d" % n, [0], False).counts[1]) for n in range(60)]
        self.assertEqual(alive[-1], alive[20])
        path = self.file(b"a")
        function = tf.function(lambda at: ops.look_up(path, at).counts[1])
        with_function = int(function(tf.constant([0])))
        del function
        gc.collect()
        self.assertEqual(ops.look_up(b"59", [0], False).counts[1], with_function - 1)

    def test_failures_name_the_cause_and_do_not_last(self):
        folder = self.get_temp_dir()
        for path, kind, message in [
            (f"{folder}/absent", tf.errors.NotFoundError, "absent': No such file"),
            (folder, tf.errors.FailedPreconditionError, "is a folder"),
            *[("/dev/zero", tf.errors.FailedPreconditionError, "or a device")] * (os.name != "nt"),
            ("ram://table", tf.errors.NotFoundError, "only local files"),
            ("a\0b", Invalid, "zero byte"),
            (self.file(b"bad"), Invalid, "The table is bad"),
        ]:
            self.assertRaisesRegex(kind, message, ops.look_up, path, [0])
        self.assertAllEqual(ops.look_up(self.file(b"good"), [0]).found, [ord("g")])

    def test_travels_with_a_saved_model(self):
        model, path = tf.Module(), self.file(b"ab")
        model.table = tf.saved_model.Asset(path)
        model.look_up = tf.function(
            lambda at: ops.look_up(model.table, at).found, [tf.TensorSpec([None], tf.int32)]
        )
        tf.saved_model.save(model, saved := f"{self.get_temp_dir()}/saved")
        os.remove(path)
        command = [sys.executable, "-c", LOAD_MOVED, shutil.move(saved, f"{saved} and moved")]
        self.assertEqual(
            subprocess.check_output(command, cwd=self.get_temp_dir(), text=True), "[98 97]\n"
        )


if __name__ == "__main__":
    tf.test.main()
