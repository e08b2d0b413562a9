"""Portable ops in JAX. This is a program, since it runs with each JAX, and with no TensorFlow."""

import inspect
import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
from features.python.ops._jax_loader import load_jax_ops as load_features
from hypothesis import given
from hypothesis import strategies as st
from lists.python.ops._jax_loader import _symbolic_shapes
from lists.python.ops._jax_loader import load_jax_ops as load_lists
from segmentation_cases import cases, channels, seeded, values
from segmentation_ops.jax import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

features, ops = load_features("features"), load_lists("lists")
X, IMAGE = values((5, 3), np.float32), values((2, 4, 6, 3), np.float32)


def assert_same(found, expected):
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(np.asarray(a), np.asarray(b), strict=True)


def assert_same_with_gradients(ours, theirs, *inputs):
    def with_gradients(function, *inputs):
        y, backward = jax.vjp(function, *inputs)
        return y, backward(values(y.shape, y.dtype))

    assert_same(*(jax.jit(partial(with_gradients, each))(*inputs) for each in (ours, theirs)))


def flat_indices_of_peaks(x, size, strides, padding):
    """NumPy's argmax also takes the first of equal values."""
    edges = [(0, 0), *jax.lax.padtype_to_pads(x.shape[1:3], size, strides, padding), (0, 0)]

    def windows(image, outside):
        padded = np.pad(image, edges, constant_values=outside)
        every = np.lib.stride_tricks.sliding_window_view(padded, size, (1, 2))
        kept = every[:, :: strides[0], :: strides[1]]
        return kept.reshape(*kept.shape[:4], -1)

    peaks = windows(x, -np.inf).argmax(-1)[..., None]
    return np.take_along_axis(windows(np.arange(x.size).reshape(x.shape), -1), peaks, -1)[..., 0]


class Segmentation(unittest.TestCase):
    """The comparisons of segmentation_properties.py, against JAX's own operations."""

    def setUp(self):
        jax.config.update("jax_enable_x64", True)
        self.addCleanup(jax.config.update, "jax_enable_x64", False)

    @seeded
    @given(cases())
    def test_pooling_and_unpooling(self, case):
        x, window = case
        indices = flat_indices_of_peaks(x, *window)
        assert_same_with_gradients(
            lambda x: max_pool_with_argmax(x, *window)[0], lambda x: x.ravel()[indices], x
        )
        _, argmax = max_pool_with_argmax(x, *window)
        assert_same_with_gradients(
            lambda y: max_unpool(y, argmax, *window, output_size=x.shape[1:3]),
            lambda y: jnp.zeros(x.size, x.dtype).at[indices].add(y).reshape(x.shape),
            values(argmax.shape, x.dtype),
        )

    @seeded
    @given(cases(), channels, st.booleans())
    def test_convolution(self, case, inputs, has_default_size):
        image, (size, strides, padding) = case
        batch, *extent, outputs = image.shape
        windows = np.array(flat_indices_of_peaks(image, size, strides, padding).shape[1:3])
        if has_default_size:
            extent = windows * strides if padding == "SAME" else (windows - 1) * strides + size

        def ours(*tensors):
            output_size = None if has_default_size else extent
            return conv2d_transpose_bias(*tensors, strides, padding, output_size)

        def theirs(x, weights, bias):
            def convolve(y):
                axes = ("NHWC", "IHWO", "NHWC")
                return jax.lax.conv_general_dilated(y, weights, strides, padding, None, None, axes)

            y = jnp.zeros((batch, *extent, outputs), x.dtype)
            return jax.linear_transpose(convolve, y)(x)[0] + bias

        shapes = [(batch, *windows, inputs), (outputs, *size, inputs), (outputs,)]
        assert_same_with_gradients(ours, theirs, *(values(shape, image.dtype) for shape in shapes))


def unpooled(x):
    return max_unpool(*max_pool_with_argmax(x))


class Transformations(unittest.TestCase):
    def test_vmap_with_grad_and_jit_in_each_order(self):
        def loss(x):
            return (unpooled(x) ** 2).sum()

        batch = jnp.stack([IMAGE, -IMAGE, 2 * IMAGE])
        expected = np.stack([2 * unpooled(x) for x in batch])
        assert_same(jax.jit(jax.vmap(jax.grad(loss)))(batch), expected)
        assert_same(jax.grad(lambda xs: jax.vmap(jax.jit(loss))(xs).sum())(batch), expected)

    def test_vmap_over_one_input_and_another_axis(self):
        added = jax.vmap(lambda x, y: ops.sum_all([x, y]), (1, None), 1)(X, X[:, 0])
        assert_same(added, X + X[:, :1])
        assert_same(jax.vmap(lambda row: ops.spread(row, [2, 3]))(X), np.stack([X, X], 1))

    def test_second_gradient(self):
        first = jax.grad(lambda x: (unpooled(x) ** 3).sum())
        assert_same(jax.grad(lambda x: first(x).sum())(IMAGE), 6 * unpooled(IMAGE))

    def test_gradient_of_lists_and_sizes(self):
        @ops.register_gradient("Cut")
        def _(op, *gradients):
            self.assertEqual((op.get_attr("count"), op.inputs[1].tolist()), (2, [1, 4]))
            return jnp.concatenate(gradients), None

        found = jax.grad(lambda x: ops.cut(x, [1, 4], 2)[1].sum())(X)
        assert_same(found, np.float32([[0] * 3] + [[1] * 3] * 4))

    def test_shapes_come_from_the_rule(self):
        shapes = jax.eval_shape(lambda x: ops.cut(x, [2, 0, 3], count=3), X)
        self.assertEqual([each.shape for each in shapes], [(2, 3), (0, 3), (3, 3)])

    def test_symbolic_sizes(self):
        def shape(function, given):
            spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(given), jnp.float32)
            return str(jax.eval_shape(function, spec).shape)

        self.assertEqual(shape(unpooled, "b, 3, 4, c"), "(b, 4, 4, c)")
        self.assertEqual(shape(features.test_backwards, "b, 3"), "(3*b,)")
        with self.assertRaisesRegex(NotImplementedError, "compute_output_shape"):
            shape(features.test_backwards, "a, b")

    def test_symbolic_size_that_the_rule_rounds_is_refused(self):
        (size,) = jax.export.symbolic_shape("b")
        for rule in (lambda n: n + n % 2, lambda n: min(n, 100)):
            with self.assertRaisesRegex(NotImplementedError, "compute_output_shape"):
                _symbolic_shapes("Op", [size], lambda sizes, rule=rule: [(rule(sizes[size]),)])


class Calls(unittest.TestCase):
    def test_parameters_are_those_of_tensorflow(self):
        self.assertEqual(str(inspect.signature(ops.cut)), "(x, rows, count, name=None)")
        self.assertEqual(str(inspect.signature(ops.copies)), "(x, N, name=None)")
        self.assertEqual(list(inspect.signature(features.convert).parameters)[1], "target")

    def test_dtypes(self):
        for dtype in (bool, np.int8, np.uint32, np.float16, jnp.bfloat16, np.complex64):
            assert_same(
                features.test_backwards(abs(X).astype(dtype)), abs(X).astype(dtype).ravel()[::-1]
            )
        assert_same(features.convert(X, target=jnp.bfloat16), X.astype(jnp.bfloat16))
        assert_same(ops.sum_all([1, X, [1.5, 2, 3]]), X + np.float32([2.5, 3, 4]))
        assert_same(ops.sum_all([[1, 2], 3]), np.int32([4, 5]))
        assert_same(ops.sum_all([X.astype(np.float64)]), X)

    def test_lists_and_attributes(self):
        result = ops.weigh([X, X[0]], 2.0, [1, 2, 3])
        assert_same((result.ys, result.count), ([2 * X, 2 * X[0]], np.int32(3)))
        found = ops.echo(flag=True, numbers=np.array([-7, 9]), ratio=0.5, text='"é')
        assert_same(found, np.float32([1, 0.5, -7, 9, *'"é'.encode()]))
        self.assertEqual([np.signbit(ops.echo(ratio=r)[1]) for r in (0.0, -0.0)], [False, True])

    def test_threads_and_state(self):
        visits, threads = features.visit()
        assert_same(visits, np.ones([100, 50], np.int32))
        self.assertGreater(threads, 1)
        with tempfile.NamedTemporaryFile() as table, ThreadPoolExecutor(4) as pool:
            table.write(b"ab")
            table.flush()
            results = list(pool.map(lambda n: ops.look_up_in([1] * n, table.name), [1, 2, 3] * 5))
            self.assertEqual({(int(r.found[0]), int(r.counts[0])) for r in results}, {(98, 1)})

    @unittest.skipUnless(os.path.isdir("/proc/self/task"), "Linux lists a process's threads")
    def test_threads_are_those_of_xla(self):
        """In new processes, as the threads of the library stay once a loop starts them."""
        code = """if True:
            import os, jax
            from features.python.ops._jax_loader import load_jax_ops
            ops = load_jax_ops("features")
            visit = jax.jit(ops.visit).lower().compile()
            jax.block_until_ready(ops.count_inits())
            before = set(os.listdir("/proc/self/task"))
            assert visit().threads > 1
            print(len(set(os.listdir("/proc/self/task")) - before))
        """

        def started(pool):
            variables = os.environ | {"PORTABLE_THREAD_POOL": pool}
            return int(subprocess.check_output([sys.executable, "-c", code], env=variables))

        self.assertLess(started(""), started("own"))

    def test_errors_of_the_op_keep_their_text(self):
        self.assertRaisesRegex(ValueError, "input must have rank 4", max_pool_with_argmax, X)
        self.assertRaisesRegex(
            ValueError, "padding must be one of", max_pool_with_argmax, IMAGE, 2, 2, "FULL"
        )
        with self.assertRaisesRegex(Exception, "INVALID_ARGUMENT.*positions are 0 to 3"):
            max_unpool(IMAGE, IMAGE * 0 + 4).block_until_ready()

    def test_mistakes_are_explained(self):
        for call, kind, message in [
            (lambda: features.tally(["a"], [1.0]), NotImplementedError, "keys holds strings"),
            (lambda: features.increment([1]), TypeError, "jax_enable_x64"),
            (lambda: features.test_backwards(["a"]), NotImplementedError, "T is string"),
            (lambda: ops.sum_all([X > 0]), TypeError, "T is bool, but must be one of"),
            (lambda: ops.sum_all([X, X.astype(np.int32)]), TypeError, "int32, but must be float32"),
            (lambda: ops.sum_all([X.astype(np.int32), 1.5]), TypeError, "but must be int32"),
            (lambda: features.halve(b"1 2"), TypeError, "np.frombuffer"),
            (lambda: ops.cut(X, row=1), TypeError, r"cut\(x, rows, count"),
            (lambda: ops.sum_all(X), TypeError, "must be a list"),
            (lambda: ops.sum_all([]), ValueError, "from 1 to"),
            (lambda: ops.spread(X, [5.0, 3.0]), TypeError, "must be one of int32"),
            (lambda: jax.jit(ops.spread)(X, (5, 3)), TypeError, "size decides a shape"),
            (lambda: jax.jit(ops.echo)(ratio=1.0), TypeError, "make it a static argument"),
            (lambda: ops.echo(numbers=[1.5]), TypeError, "each item an integer"),
            (lambda: jax.grad(features.halve)(X[0, :1]), NotImplementedError, "register_gradient"),
            (lambda: ops.register_gradient("Absent"), LookupError, "Use: .*SumAll"),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(kind, message, call)


if __name__ == "__main__":
    unittest.main()
