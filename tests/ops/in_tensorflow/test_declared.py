"""What a declaration gives in TensorFlow. The agreement test has the plain values of these ops."""

import inspect
import pickle
import sys

import declared
import lists
import numpy as np
import pytest
import tensorflow as tf
from declared import affine, arrange, product, running_sum
from declared.python.ops._declared_ops_functions import register_gradient
from scale import ops as undeclared

from tfop.testing import check_op

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 4
W = np.array([1, -2, 0.5, 3], np.float32)


@register_gradient("Agreed>RunningSum")
def _(op, d_y):
    return running_sum(d_y, not op.get_attr("backwards"))


@register_gradient("Agreed>ProductGrad")
def _(op, d_d_a, d_d_b):
    (d_y, a, b), factor = op.inputs, op.get_attr("factor")
    return factor * (d_d_a * b + d_d_b * a), factor * d_d_b * d_y, factor * d_d_a * d_y


@tf.RegisterGradient("Scale")
def _(op, d_y):
    return d_y * op.get_attr("factor")


def gradients(function, *inputs):
    inputs = [x if tf.is_tensor(x) else tf.constant(x) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = function(*inputs)
    return tape.gradient(y, inputs)


def assert_same(found, expected):
    for a, b in zip(tf.nest.flatten(found), tf.nest.flatten(expected), strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(a), tf.convert_to_tensor(b), rtol=1e-6)


def ops_in(function, *specs):
    """Lists those that run. tf.vectorized_map leaves the ops of one row in the graph, unused."""
    traced = tf.function(function).get_concrete_function(*specs)
    needed = [y.op.name for y in traced.outputs]
    graph = tf.compat.v1.graph_util.extract_sub_graph(traced.graph.as_graph_def(), needed)
    return [node.op for node in graph.node]


@pytest.mark.parametrize("shape", [[2, 3, 4], [None, 3, 4], [None, None, 4]])
@pytest.mark.parametrize("is_mapped", [False, True])
def test_second_gradients_work_with_unknown_sizes(shape, is_mapped):
    def second(multiply):
        def loss(x, w):
            y = tf.vectorized_map(lambda row: multiply(row, w), x) if is_mapped else multiply(x, w)
            return y * y

        def squares(x, w):
            return sum(tf.reduce_sum(tf.square(each)) for each in gradients(loss, x, w))

        specs = [tf.TensorSpec(shape), tf.TensorSpec([None])]
        return tf.function(lambda *x: gradients(squares, *x), specs, autograph=False)(X, W)

    assert_same(second(product), second(tf.multiply))


def test_function_has_a_signature_and_a_docstring():
    assert str(inspect.signature(affine)) == "(x, weight, bias=None, name=None)"
    assert str(inspect.signature(arrange)) == "(x, shape=[None], like='float32', name=None)"
    doc = inspect.getdoc(affine)
    assert doc.startswith('Scales each row, and adds a bias.\n\nQuotes """ and a backslash \\n ')
    assert "as they are: ▁\\\n" in doc and "bias: An optional tensor with the dtype of `x`." in doc
    assert "affine_grad" in dir(declared) and "register_gradient" not in dir(declared)


def test_functions_and_results_pickle():
    result = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(arrange))(W, [2, 2])))
    assert result.y.shape == [2, 2] and result.is_alike


def test_function_that_is_an_argument_of_tf_function_keeps_its_checks():
    with pytest.raises(TypeError, match="each item an integer"):
        tf.function(lambda function: function(numbers=[2.7]))(lists.ops.echo)


def test_plain_data_gives_tensors():
    assert isinstance(affine([[1.0]], [2.0], bias=np.float32([3])), tf.Tensor)
    assert affine(tf.Variable([1.0]), [2.0]) == 2


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: affine(x, W), [None, None, 4]),
        (lambda x: affine(x, W, W), [None, 4]),
        (lambda x: product(W[:, None, None], x), [None, None]),
        (lambda x: running_sum(x), [None, None]),
        (lambda x: running_sum(x), [None, 3, None]),
    ],
)
def test_vectorized_map_and_its_gradient_are_one_call_each(function, shape):
    def mapped(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.vectorized_map(function, x)
        return y, tape.gradient(y, x)

    found = ops_in(mapped, tf.TensorSpec(shape))
    assert sum(op.startswith("Agreed>") for op in found) == 2, found
    assert not any("While" in op for op in found)
    x = X if len(shape) == 3 else X[0]
    by_row = (
        np.stack([function(row) for row in x]),
        np.stack([gradients(function, r)[0] for r in x]),
    )
    assert_same(tf.function(mapped, input_signature=[tf.TensorSpec(shape)])(x), by_row)


@pytest.mark.skipif(sys.platform != "linux", reason="Portable ops run under XLA only on Linux.")
@pytest.mark.parametrize("function", [undeclared.scale, lambda weight: affine(W, weight)])
def test_gradient_of_a_loop_over_the_rows_compiles(function):
    def slopes(x):
        return gradients(lambda x: tf.vectorized_map(function, x), x)

    if tuple(map(int, tf.__version__.split(".")[:2])) < (2, 16):
        pytest.skip("Portable ops run under XLA from TensorFlow 2.16.")
    expected = np.stack([gradients(function, row)[0] for row in X[0]])
    assert_same(tf.function(slopes, jit_compile=True)(X[0]), [expected])


def test_gradient_of_an_elementwise_op_follows_sizes_that_the_graph_does_not_know():
    specs = [tf.TensorSpec([None, None]), tf.TensorSpec(None)]
    slopes = tf.function(lambda a, b: gradients(product, a, b), input_signature=specs)
    for a, b in [(X[0], W), (X[0, :, :1], X), (X[0], X[1])]:
        assert_same(slopes(a, b), gradients(tf.multiply, a, b))


def test_complex_gradient_is_that_of_tensorflows_own_product():
    a, b = np.complex64([1 + 2j, 3j]), np.complex64(2 - 1j)
    assert_same(*(gradients(lambda *x, f=f: f(*x) ** 2, a, b) for f in (product, tf.multiply)))


def forward_mode(function, x):
    x = tf.constant(x)
    with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
        y = function(x)
    return accumulator.jvp(y)


def second_gradient(function, x):
    return gradients(lambda x: gradients(lambda x: function(x) ** 2, x)[0], x)


@pytest.mark.parametrize("derive", [forward_mode, second_gradient])
def test_higher_derivative_works_or_names_the_op_that_lacks_a_gradient(derive):
    assert_same(derive(running_sum, W), derive(tf.cumsum, W))
    with pytest.raises(Exception, match="Agreed>AffineGrad"):  # TensorFlow 2.12 wraps the error.
        derive(lambda x: affine(x, W), W)


def test_elementwise_op_takes_ragged_tensors():
    x = tf.ragged.constant([[1.0, 2.0], [], [3.0]])
    for other in (2.0, x + 1, tf.constant([[1.0], [2.0], [3.0]])):
        for function in (product, tf.function(product)):
            assert function(x, other, 2).to_list() == (2 * x * other).to_list()
            assert function(other, x).to_list() == (x * other).to_list()
    slope, _ = gradients(lambda x, y: product(x, y).flat_values, x, x + 1)
    assert slope.to_list() == (x + 1).to_list()


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_other_op_names_the_cure_for_a_ragged_tensor(wrap):
    with pytest.raises(TypeError, match=r"RunningSum cannot take the ragged tensor x.*flat_values"):
        wrap(running_sum)(tf.ragged.constant([[1.0, 2.0], [3.0]]))


def test_attribute_takes_a_tensor_shape_and_a_dtype():
    traced = tf.function(lambda x: arrange(x, tf.TensorShape([None, 2]), tf.float32))
    assert traced.get_concrete_function(tf.TensorSpec([6])).output_shapes.y == [3, 2]
    assert traced(W).is_alike and not arrange(W, like=tf.half).is_alike
    with pytest.raises(TypeError, match="shape must be a list, each item a size or None"):
        arrange(W, tf.TensorShape(None))
    with pytest.raises(tf.errors.InvalidArgumentError, match="has the size -2"):
        arrange(W, [-2])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"like must be one of \[bool, int8"):
        arrange(W, like="real")


@pytest.mark.parametrize(
    ("function", "sample"),
    [(affine, (X, W)), (affine, (X[0], W, W)), (product, (X[0, :, :1], W)), (running_sum, (X,))],
)
def test_check_op_passes_true_claims(function, sample):
    check_op(function, [sample], checks=["claims"], require=["claims"], isolate=False)
