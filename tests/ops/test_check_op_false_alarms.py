"""check_op on TensorFlow's own ops, where a failure is a false alarm unless it is shown true."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf

from tfop.testing import CheckFailed, check_op

pytestmark = pytest.mark.long("checker")

RANDOM = np.random.default_rng(7)


def normal(*shape, dtype=np.float32):
    return RANDOM.normal(size=shape).astype(dtype)


def positive(*shape, dtype=np.float32):
    return RANDOM.uniform(0.2, 3, shape).astype(dtype)


def complex_normal(*shape):
    return (normal(*shape) + 1j * normal(*shape)).astype(np.complex64)


X, Y, WIDE = normal(3, 5), normal(3, 5), normal(3, 5, dtype=np.float64)
HALF, BFLOAT = X.astype(np.float16), X.astype(tf.bfloat16.as_numpy_dtype)
INTEGERS = RANDOM.integers(-20, 20, (3, 5), np.int32)
IMAGES = RANDOM.uniform(0.1, 0.9, (2, 4, 6, 3)).astype(np.float32)
MATRICES = normal(2, 3, 3, dtype=np.float64) + 3 * np.eye(3)
DEFINITE = MATRICES @ MATRICES.transpose(0, 2, 1)
WORDS = np.array(["Tensor", "flows", "", "naïve café"])
TAILS = np.float32([-60, -19, -13, -5.5, 0.5, 1, 2, 3, 4])
SEGMENTS = np.int32([0, 0, 2])


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def add_rows(x, rows, count):
    total = np.zeros((count, *x.shape[1:]), x.dtype)
    np.add.at(total, rows, x)
    return total


def top_two(x):
    order = np.argsort(-x)[..., :2]
    return np.take_along_axis(x, order, -1), order


def unique_in_order(x):
    values, first, inverse = np.unique(x, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return values[order], np.argsort(order)[inverse]


def sparse_product(indices, values, dense):
    return tf.sparse.sparse_dense_matmul(tf.SparseTensor(indices, values, [2, 3]), dense)


def adam_step(weights, mean, variance, gradient):
    slots = {"var": weights.handle, "m": mean.handle, "v": variance.handle}
    rates = {"beta1_power": 0.9, "beta2_power": 0.99, "lr": 0.1, "beta1": 0.9, "beta2": 0.99}
    tf.raw_ops.ResourceApplyAdam(**slots, **rates, epsilon=1e-7, grad=gradient)
    return weights.read_value()


# By kind and name: the op, its sample and its reference.
OPS = {
    "elementwise": {
        "add": (tf.add, (X, normal(5)), np.add),
        "divide": (tf.divide, (X, positive(3, 1)), np.divide),
        "tanh": (tf.tanh, (3 * X,), np.tanh),
        "pow": (tf.pow, (positive(3, 5), Y), np.power),
        "atan2": (tf.atan2, (WIDE, WIDE[::-1]), np.arctan2),
        "floor": (tf.floor, (np.float32([-1, 0.5, 2, 2.75]),), np.floor),
        "maximum": (tf.maximum, (X, Y), np.maximum),
        "where": (tf.where, (X > 0, X, Y), np.where),
        "greater": (tf.greater, (X, Y), np.greater),
        "lgamma": (tf.math.lgamma, (positive(4),), None),
    },
    "singular": {
        "sqrt": (tf.sqrt, (np.float32([-2, 0, 1e-8, 9]),), np.sqrt),
        "log": (tf.math.log, (np.float64([-3, 0, 1e-9, 2e-5, 7]),), np.log),
        "reciprocal": (tf.math.reciprocal, (np.float32([-1e-5, 0, 3e-7, 2]),), np.reciprocal),
        "rsqrt": (tf.math.rsqrt, (np.float64([1e-12, 1e-3, 50]),), lambda x: x**-0.5),
        "acos": (tf.acos, (np.float64([-1, 0.3, 0.999999, 1, 2]),), np.arccos),
        "tan": (tf.tan, (np.float64([0.2, 1.5707, 1.570796]),), np.tan),
        "exp": (tf.exp, (np.float32([-np.inf, -50, 0, 80, 200, np.nan]),), np.exp),
        "tails of sigmoid": (tf.sigmoid, (TAILS,), lambda x: 1 / (1 + np.exp(-x.astype(float)))),
        "tails of softplus": (tf.nn.softplus, (TAILS,), lambda x: np.logaddexp(0, x)),
        "tails of softmax": (tf.nn.softmax, (TAILS,), softmax),
        "tails of gelu": (partial(tf.nn.gelu, approximate=True), (TAILS,), None),
        "norm": (partial(tf.norm, axis=1), (np.float32([[0, 0], [3, 4]]),), None),
    },
    "reduction": {
        "sum": (tf.reduce_sum, (X,), np.sum),
        "sum that cancels": (
            partial(tf.reduce_sum, axis=0),
            (np.float32([[0.3, 1], [-0.3, 2]]),),
            partial(np.sum, axis=0),
        ),
        "mean": (partial(tf.reduce_mean, axis=1), (X,), partial(np.mean, axis=1)),
        "product": (tf.reduce_prod, (positive(5),), np.prod),
        "max": (partial(tf.reduce_max, axis=0), (X,), partial(np.max, axis=0)),
        "logsumexp": (tf.reduce_logsumexp, (WIDE,), lambda x: np.log(np.exp(x).sum())),
        "any": (partial(tf.reduce_any, axis=1), (X > 1,), partial(np.any, axis=1)),
        "cumsum": (tf.cumsum, (X,), partial(np.cumsum, axis=0)),
        "cumprod": (tf.math.cumprod, (positive(5),), np.cumprod),
        "moments": (partial(tf.nn.moments, axes=[0]), (X,), lambda x: (x.mean(0), x.var(0))),
    },
    "linalg": {
        "matmul": (tf.matmul, (X, normal(5, 4)), np.matmul),
        "einsum": (
            partial(tf.einsum, "bij,bkj->bik"),
            (normal(2, 3, 4), normal(2, 5, 4)),
            partial(np.einsum, "bij,bkj->bik"),
        ),
        "inverse": (tf.linalg.inv, (MATRICES,), np.linalg.inv),
        "determinant": (tf.linalg.det, (MATRICES,), np.linalg.det),
        "solve": (tf.linalg.solve, (MATRICES, normal(2, 3, 2, dtype=np.float64)), np.linalg.solve),
        "cholesky": (
            lambda x: tf.linalg.cholesky(x + tf.linalg.matrix_transpose(x)),
            (DEFINITE,),
            None,
        ),
        "singular values": (
            partial(tf.linalg.svd, compute_uv=False),
            (WIDE,),
            partial(np.linalg.svd, compute_uv=False),
        ),
        "qr": (tf.linalg.qr, (WIDE.T,), np.linalg.qr),
    },
    "nn": {
        "softmax": (tf.nn.softmax, (X,), softmax),
        "gelu": (tf.nn.gelu, (X,), None),
        "bias add": (tf.nn.bias_add, (IMAGES, normal(3)), np.add),
        "conv2d": (tf.nn.conv2d, (IMAGES, normal(2, 2, 3, 5), 1, "SAME"), None),
        "depthwise": (
            partial(tf.nn.depthwise_conv2d, strides=[1] * 4, padding="SAME"),
            (IMAGES, normal(2, 2, 3, 2)),
            None,
        ),
        "max pool": (tf.nn.max_pool2d, (IMAGES, 2, 2, "VALID"), None),
        "average pool": (tf.nn.avg_pool2d, (IMAGES, 2, 1, "SAME"), None),
        "cross entropy": (
            tf.nn.sparse_softmax_cross_entropy_with_logits,
            (np.int32([4, 0, 2]), X),
            None,
        ),
    },
    "image": {
        "resize": (partial(tf.image.resize, size=(3, 8)), (IMAGES,), None),
        "hsv": (tf.image.rgb_to_hsv, (IMAGES,), None),
        "flip": (tf.image.flip_left_right, (IMAGES,), lambda x: x[:, :, ::-1]),
        "space to depth": (partial(tf.nn.space_to_depth, block_size=2), (IMAGES,), None),
        "png": (
            lambda x: tf.io.decode_png(tf.io.encode_png(x)),
            ((255 * IMAGES[0]).astype(np.uint8),),
            None,
        ),
        "suppression": (
            partial(tf.image.non_max_suppression, max_output_size=2),
            (np.sort(positive(3, 4)), positive(3)),
            None,
        ),
    },
    "string": {
        "upper": (partial(tf.strings.upper, encoding="utf-8"), (WORDS,), np.char.upper),
        "length": (tf.strings.length, (np.char.encode(WORDS, "utf-8"),), np.char.str_len),
        "join": (lambda a, b: tf.strings.join([a, b]), (WORDS, WORDS[::-1]), np.char.add),
        "split": (tf.strings.split, (WORDS.astype(object),), None),
        "hash": (tf.strings.to_hash_bucket_fast, (tf.constant(WORDS), 10), None),
        "to number": (tf.strings.to_number, (np.array(["1.5", "-2"]),), lambda x: x.astype(float)),
        "as string": (tf.strings.as_string, (INTEGERS,), lambda x: x.astype(str)),
    },
    "random": {
        "normal": (tf.random.normal, (np.int32([2, 3]),), None),
        "shuffle": (tf.random.shuffle, (np.arange(2),), None),
        "dropout": (tf.nn.dropout, (X, 0.1), None),
        "categorical": (tf.random.categorical, (X, 2), None),
        "gamma": (partial(tf.random.gamma, [2]), (positive(3),), None),
        "stateless": (partial(tf.random.stateless_uniform, [2, 3]), (np.int32([1, 2]),), None),
    },
    "sparse": {
        "segment sum": (tf.math.segment_sum, (X, SEGMENTS), lambda x, s: add_rows(x, s, s[-1] + 1)),
        "unsorted segments": (tf.math.unsorted_segment_sum, (X, SEGMENTS[::-1], 4), add_rows),
        "sparse product": (
            sparse_product,
            (np.int64([[0, 1], [1, 0], [1, 2]]), normal(3), X),
            None,
        ),
        "from dense": (tf.sparse.from_dense, (np.int32([[0, 2], [5, 0]]),), None),
        "gather": (tf.gather, (X, np.int32([2, 0, 2, 1])), lambda x, rows: x[rows]),
        "scatter": (
            lambda rows, x: tf.scatter_nd(rows, x, [4, 5]),
            (SEGMENTS[:, None], X),
            lambda rows, x: add_rows(x, rows[:, 0], 4),
        ),
    },
    "sorting": {
        "sort": (tf.sort, (X,), np.sort),
        "argsort": (tf.argsort, (X,), np.argsort),
        "argsort of integers": (tf.argsort, (np.int32([4, -1, 9, 2]),), np.argsort),
        "top k": (partial(tf.math.top_k, k=2), (X,), top_two),
        "argmin": (partial(tf.argmin, axis=1), (X,), partial(np.argmin, axis=1)),
        "unique": (tf.unique, (np.int64([5, 2, 5, 7]),), unique_in_order),
        "searchsorted": (tf.searchsorted, (np.float32([1, 3, 8]), positive(4)), np.searchsorted),
    },
    "variable": {
        "assign add": (lambda v, x: v.assign_add(x), (tf.Variable(X), Y), np.add),
        "sparse read": (
            lambda v, rows: v.sparse_read(rows),
            (tf.Variable(X), np.int32([2, 0])),
            lambda x, rows: x[rows],
        ),
        "dense layer": (
            lambda x, v: tf.tanh(x @ v),
            (X, tf.Variable(normal(5, 2))),
            lambda x, w: np.tanh(x @ w),
        ),
        "adam": (adam_step, (*map(tf.Variable, (X, Y, positive(3, 5))), Y), None),
    },
    "dtype": {
        "fft": (tf.signal.fft, (complex_normal(2, 8),), np.fft.fft),
        "rfft": (tf.signal.rfft, (normal(2, 8),), np.fft.rfft),
        "complex product": (tf.multiply, (complex_normal(5), complex_normal(5)), np.multiply),
        "complex abs": (tf.abs, (complex_normal(5),), np.abs),
        "half sigmoid": (tf.sigmoid, (HALF,), lambda x: 1 / (1 + np.exp(-x.astype(float)))),
        "half matmul": (partial(tf.matmul, transpose_b=True), (HALF, HALF), None),
        "half sum": (partial(tf.reduce_sum, axis=1), (np.abs(HALF),), partial(np.sum, axis=1)),
        "bfloat16 square": (tf.square, (BFLOAT,), lambda x: x.astype(float) ** 2),
        "floor division": (
            tf.math.floordiv,
            (INTEGERS, np.int32([3, -2, 7, 1, 5])),
            np.floor_divide,
        ),
        "int8 sum": (tf.reduce_sum, (np.int8([9, 20, 3]),), np.sum),
        "xor": (tf.bitwise.bitwise_xor, (np.uint8([1, 200]), np.uint8([7, 9])), np.bitwise_xor),
    },
    "shape": {
        "transpose": (tf.transpose, (IMAGES, [0, 3, 1, 2]), np.transpose),
        "split": (partial(tf.split, num_or_size_splits=2), (IMAGES,), lambda x: np.split(x, 2)),
        "concat": (tf.concat, ([X, Y], 1), np.concatenate),
        "pad": (tf.pad, (X, [[1, 0], [2, 2]]), np.pad),
        "fill": (tf.fill, (np.int32([2, 3]), np.array(1.5)), np.full),
        "reshape": (tf.reshape, (normal(6), [-1, 2]), np.reshape),
        "mask": (tf.boolean_mask, (X, np.array([True, False, True])), lambda x, mask: x[mask]),
        "outer": (partial(tf.tensordot, axes=0), (normal(4), normal(4)), np.outer),
    },
}


def resize_loses_its_second_gradient():
    """The sum of squares has a gradient that depends on the image, yet TensorFlow finds none."""
    images = tf.constant(IMAGES)

    def gradient(images):
        with tf.GradientTape() as tape:
            tape.watch(images)
            loss = tf.reduce_sum(tf.image.resize(images, (3, 8)) ** 2)
        return tape.gradient(loss, images)

    assert not np.allclose(gradient(images), gradient(2 * images))
    with tf.GradientTape() as tape:
        tape.watch(images)
        first = gradient(images)
    assert tape.gradient(first, images) is None


# By op and check, what shows the fault without check_op.
FAULTS = {("resize", "second_gradient"): resize_loses_its_second_gradient}


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in OPS for name in OPS[kind]])
def test_each_failure_is_a_fault_of_tensorflow(kind, name):
    op, sample, reference = OPS[kind][name]
    try:
        report = check_op(op, [sample], reference)
    except CheckFailed as error:
        report = error.report
    print(report)
    for check in report.failed:
        assert (name, check) in FAULTS, report[check].detail
        FAULTS[name, check]()
