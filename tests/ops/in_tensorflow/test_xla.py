"""Portable ops under jit_compile=True."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import features
import numpy as np
import pytest
import scale
import tensorflow as tf
from lists import ops
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

from tests.ops.drawn_cases import values
from tests.ops.in_tensorflow.asserts import assert_equal

MINOR = int(tf.__version__.split(".")[1])
HAS_XLA = MINOR >= 16 and os.environ.get("PORTABLE_XLA") != "0"
X, IMAGE = tf.constant(values((5, 3), np.float32)), tf.constant(values((2, 7, 6, 4), np.float32))
WEIGHTS = tf.constant(values((5, 3, 3, 4), np.float32)), tf.constant(values((5,), np.float32))
pytestmark = pytest.mark.skipif(
    not HAS_XLA, reason="Portable ops run under XLA from TensorFlow 2.16."
)


def compiled(function):
    return tf.function(function, jit_compile=True, autograph=False)


def segment(image, filter, bias):
    pooled, argmax = max_pool_with_argmax(image, 3, 2)
    return conv2d_transpose_bias(max_unpool(pooled, argmax, 3, 2, output_size=(7, 6)), filter, bias)


def with_gradients(function):
    def both(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            y = function(*inputs)
        return y, tape.gradient(y, inputs, tf.sign(y))

    return both


def assert_same(found, expected):
    for a, b in zip(tf.nest.flatten(found), tf.nest.flatten(expected), strict=True):
        np.testing.assert_array_equal(a.numpy(), b.numpy(), strict=True)


def assert_compiles(function, *inputs):
    assert_same(compiled(function)(*inputs), function(*inputs))


def test_segmentation_forward_and_backward():
    for dtype in (tf.float32, tf.float64):
        assert_compiles(with_gradients(segment), *(tf.cast(x, dtype) for x in (IMAGE, *WEIGHTS)))
    program = compiled(segment).experimental_get_compiler_ir(IMAGE, *WEIGHTS)("hlo")
    assert program.count('custom_call_target="tfop:') == 3


def test_each_dtype():
    names = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 half bfloat16 float64"
    dtypes = map(tf.as_dtype, [*names.split(), "complex64", "complex128"])
    inputs = [tf.constant(abs(X.numpy()).astype(each.as_numpy_dtype)) for each in dtypes]
    assert_compiles(lambda xs: list(map(features.ops.test_backwards, xs)), inputs)


def test_scalars_empty_tensors_and_other_layouts():
    assert_compiles(lambda x: [scale.ops.scale(y) for y in (x[0, 0], x[:0], x[:, :0])], X)
    assert_compiles(lambda x: tf.transpose(max_pool_with_argmax(tf.transpose(x))[0]), IMAGE)


def test_lists_and_attributes():
    assert_compiles(lambda x: (ops.weigh([x, x[0]], x[1], [1, 2]), ops.copies(x, N=20)), X)
    attributes = {"flag": True, "numbers": [-(2**40), 7], "ratio": -np.inf}
    assert_compiles(lambda: (ops.echo(), ops.echo(text=b'"\\\0\xff {}', **attributes)))


def test_sizes_may_be_constants_shapes_or_arguments():
    assert_compiles(lambda x: (ops.cut(x, [1, 4], 2), ops.spread(x[0], tf.shape(x))), X)
    cut = compiled(ops.cut)
    for rows in map(tf.constant, np.int64([[1, 4], [3, 2]])):
        assert_same(cut(X, rows, 2), ops.cut(X, rows, 2))


def test_loops_and_branches():
    def loop(x, count):
        body = lambda i, x: (i + 1, tf.cond(i > 0, lambda: scale.ops.scale(x), lambda: x))  # noqa: E731
        return tf.while_loop(lambda i, _: i < count, body, (0, x))

    assert_compiles(loop, X, tf.constant(3))


def test_function_that_was_traced_before():
    inner = tf.function(segment).get_concrete_function(IMAGE, *WEIGHTS)
    both = compiled(with_gradients(inner))(IMAGE, *WEIGHTS)
    assert_same(both, with_gradients(segment)(IMAGE, *WEIGHTS))


def test_saved_model(tmp_path):
    model, spec = tf.Module(), tf.TensorSpec([None, 7, 6, 4])
    model.plain = tf.function(lambda x: segment(x, *WEIGHTS), [spec])
    model.compiled = tf.function(lambda x: segment(x, *WEIGHTS), [spec], jit_compile=True)
    tf.saved_model.save(model, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    for function in (loaded.compiled, compiled(loaded.plain)):
        assert_same(function(IMAGE), segment(IMAGE, *WEIGHTS))


def test_keras_trains_as_without_xla():
    class Block(tf.keras.layers.Layer):
        def call(self, x):
            return max_unpool(*max_pool_with_argmax(x))

    def losses(jit_compile):
        tf.keras.utils.set_random_seed(0)
        layers = [tf.keras.Input([7, 6, 4]), tf.keras.layers.Dense(1), Block()]
        model = tf.keras.Sequential(layers)
        model.compile(tf.keras.optimizers.SGD(1e-2), "mse", jit_compile=jit_compile)
        history = model.fit(IMAGE, tf.ones([2, 8, 6, 1]), epochs=3, shuffle=False, verbose=0)
        assert model.jit_compile == jit_compile
        return history.history["loss"]

    np.testing.assert_allclose(losses(True), losses(False), rtol=1e-4, atol=1e-6)


def test_threads_scratch_and_state(tmp_path):
    visits, threads = compiled(features.ops.visit)()
    assert_equal(visits, np.ones([100, 50]))
    assert int(threads) > 1
    count = compiled(lambda x: (features.ops.count_inits(), x))
    assert count(X)[0] == count(X[0])[0]
    (path := tmp_path / "table").write_bytes(b"ab")
    assert_compiles(lambda at: ops.look_up_in(at, str(path)), tf.constant([1, 0]))
    constant = compiled(lambda x: (ops.look_up_in([0], str(path)).found, x))
    for content in b"cd":
        path.write_bytes(bytes([content]))
        assert_equal(constant(X)[0], [content])


def test_calls_from_several_threads():
    function = compiled(lambda x: ops.sum_all([x, x[:1]]))

    def call(number):
        x = np.arange(200_000 + number % 3, dtype=np.float32) + number
        np.testing.assert_array_equal(function(x), x + number)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(call, range(60)))


def test_errors_keep_their_text():
    unpool = compiled(max_unpool)
    kind = tf.errors.InvalidArgumentError if MINOR >= 18 else tf.errors.InternalError
    with pytest.raises(kind, match="positions are 0 to 3"):
        unpool(IMAGE, IMAGE * 0 + 4)
    assert_same(unpool(IMAGE, IMAGE * 0), max_unpool(IMAGE, IMAGE * 0))
    of_any_shape = tf.function(max_unpool, [tf.TensorSpec(None)] * 2, jit_compile=True)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have the same shape"):
        of_any_shape(IMAGE, IMAGE[:1])


def test_what_cannot_run_says_why():
    size = tf.Variable([5, 3])
    for function, reason in [
        (scale.ops.select_by_sign, "kept is a DynamicOutput"),
        (lambda x: scale.ops.scale(tf.unique(x[0]).y), "shape of x depends on data"),
        (
            lambda x: ops.spread(x, size + tf.random.uniform([], 0, 1, tf.int32)),
            "size decides a",
        ),
    ]:
        message = f"cannot run under XLA.*{reason}.*jit_compile=False"
        with pytest.raises(tf.errors.UnimplementedError, match=message):
            compiled(function)(X)


def slow_then_quick(x):
    """The later calls are ready first, and would end first. XLA overlaps only large arrays."""
    first = ops.ticket(tf.sin(x + tf.range(1000.0)) ** 2 / 100)
    ops.ticket(x * tf.range(1000.0))  # It counts, though nothing uses it.
    return tf.stack([first, ops.ticket(0.0)])


def twice_in_a_loop(x):
    def body(i, rows):
        return i + 1, rows.write(i, slow_then_quick(x))

    rows = tf.TensorArray(tf.float32, 2)
    return tf.while_loop(lambda i, _: i < 2, body, (0, rows))[1].stack()


def drawn(function):
    """The numbers that a function draws, as if it were the first, and how many it draws."""
    before = ops.ticket(0.0)
    numbers = function(tf.constant(0.0)) - before
    return numbers.numpy().tolist(), int(ops.ticket(0.0) - before) - 1


def test_order_and_count():
    inner, inner_compiled = tf.function(slow_then_quick), compiled(slow_then_quick)

    def program(x):
        pure = tf.cond(x < 1, lambda: x, lambda: x + 1)
        calls = (slow_then_quick, inner, inner_compiled, inner_compiled)
        return tf.stack([call(pure) for call in calls])

    expected = [[first, first + 2] for first in (1, 4, 7, 10)], 12
    for function in (program, compiled(program)):
        assert drawn(function) == expected


def test_order_is_not_that_of_the_names(tmp_path):
    variable = tf.Variable(0.0)
    with_variable = tf.function(lambda x: ops.ticket(x + variable))

    def program(x):
        direct = [ops.ticket(x + 2, name=name) for name in "cab"]
        return tf.stack([*direct, with_variable(x + 9), ops.ticket(x), with_variable(x)])

    model = tf.Module()
    model.variable, model.run = variable, compiled(program)
    model.run.get_concrete_function(tf.TensorSpec([]))
    tf.saved_model.save(model, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    twice = compiled(lambda x: tf.concat([loaded.run(x + 1), loaded.run(x)], 0))
    for function in (tf.function(program), model.run, loaded.run):
        assert drawn(function) == ([1, 2, 3, 4, 5, 6], 6)
    assert drawn(twice) == (list(range(1, 13)), 12)


def test_call_of_which_nothing_is_returned():
    unused = compiled(lambda x: [ops.ticket(x), None][1])
    assert drawn(lambda x: unused(x) or x * 0 + ops.ticket(x)) == (2, 2)


def test_one_loop():
    assert drawn(compiled(twice_in_a_loop)) == ([[1, 3], [4, 6]], 6)


def test_gradient_of_one_loop():
    def loop(w):
        body = lambda i, w: (i + 1, w * ops.ticket(0.0))  # noqa: E731
        return tf.while_loop(lambda i, _: i < 2, body, (0, w), maximum_iterations=2)[1]

    before = float(ops.ticket(0.0))
    y, (slope,) = compiled(with_gradients(loop))(tf.constant(1.0))
    assert [float(y), float(slope)] == [(before + 1) * (before + 2)] * 2
    assert float(ops.ticket(0.0)) == before + 3


def test_ops_of_two_libraries_share_an_order():
    program = compiled(lambda x: (ops.ticket(x), features.ops.count_inits()))
    text = program.experimental_get_compiler_ir(X)("hlo")
    (first,) = re.findall(r"(\S+) = .*tfop:Ticket", text)
    (link,) = re.findall(rf"(\S+) = .*get-tuple-element\(.*{first}\), index=1", text)
    assert re.search(rf"custom-call\(.*{link}\).*tfop:CountInits", text)


def test_order_that_xla_would_lose_is_refused():
    def branch(x):
        return tf.cond(x < 1, lambda: slow_then_quick(x), lambda: tf.stack([x, x]))

    def nested(x):
        body = lambda i, y: (i + 1, y + twice_in_a_loop(x))  # noqa: E731
        return tf.while_loop(lambda i, _: i < 2, body, (0, tf.zeros([2, 2])))

    loop, shared_branch = tf.function(twice_in_a_loop), tf.function(branch)
    for function in [
        lambda x: (ops.ticket(x), twice_in_a_loop(x)),
        lambda x: (twice_in_a_loop(x), ops.ticket(x)),
        lambda x: (loop(x), loop(x)),
        lambda x: (shared_branch(x), shared_branch(x)),
        nested,
    ]:
        message = "Ticket cannot run under XLA. It is stateful.*jit_compile=False"
        with pytest.raises(tf.errors.UnimplementedError, match=message):
            compiled(function)(tf.constant(0.0))
