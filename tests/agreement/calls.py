"""The calls of the agreement test, each with its answer in NumPy.

Every value is exact in its dtype, or is rounded once, so the modes must agree to the last bit.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import ml_dtypes
import numpy as np

from tests.agreement.attributes import ECHOES, REQUIRED

# A call has this many sets of inputs, for the modes that take a batch or have several devices.
ROWS = 2
FLOATS = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]
COMPLEX = [np.complex64, np.complex128]
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
DTYPES = [*FLOATS, *COMPLEX, *INTEGERS, np.bool_, object]
SHAPES = [(2, 3), (), (0,), (4,), (2, 0, 3), (1,), (2, 1, 2, 1, 1, 3), (70,)]


@dataclass
class Call:
    op: str
    # These take one row's inputs, and return a list. `run` takes the module of ops first.
    run: Callable = field(repr=False)
    reference: Callable = field(repr=False)
    rows: list  # An input that is one object in all rows is shared by them.
    # It takes a row's inputs and the outputs' gradients, and returns the inputs' gradients.
    gradient: Callable | None = field(default=None, repr=False)
    attributes: dict = field(default_factory=dict)
    features: set = field(default_factory=set)  # The table of refusals uses these names.
    error: str | None = None  # Every mode must fail with this text.
    # It takes the module of ops, and makes a state or a variable that `run` gets after that module.
    hold: Callable | None = field(default=None, repr=False)

    def __post_init__(self):
        names = {each.dtype.name for each in self.rows[0]}
        self.features |= {"strings" if name == "object" else name for name in names}


def small(rng, shape, dtype):
    """Sums and products of these are exact."""
    return np.asarray(rng.integers(-8, 9, shape) / 4).astype(dtype)


def anything(rng, shape, dtype):
    if dtype in INTEGERS:
        choices = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 77]
    elif dtype in FLOATS + COMPLEX:
        limits = ml_dtypes.finfo(dtype)
        choices = [limits.min, limits.max, limits.tiny, 0.1, -0.0, np.inf, np.nan]
        choices += [1 - 2j] * (dtype in COMPLEX)
    else:
        choices = [b"", b"a\0b", b"\xff", "▁".encode() * 20] if dtype is object else [True, False]
    pool = np.empty(len(choices), dtype)
    for position, choice in enumerate(choices):
        pool[position] = choice
    return pool[rng.integers(len(pool), size=int(np.prod(shape)))].reshape(shape)


def rows_of(*makers, shared=()):
    once = {position: makers[position]() for position in shared}
    return [
        [once[position] if position in once else make() for position, make in enumerate(makers)]
        for _ in range(ROWS)
    ]


def in_turn(choices, number):
    return choices[number % len(choices)]


def some_shape(rng, number):
    return SHAPES[number] if number < len(SHAPES) else tuple(rng.integers(0, 6, rng.integers(4)))


def reverse(rng, number):
    dtype = in_turn(DTYPES, number)
    # The first round has elements for each dtype to show in.
    shape = (2, 4) if number < len(DTYPES) else some_shape(rng, number - len(DTYPES))

    def reference(x):
        return [x.ravel()[::-1].reshape(x.shape)]

    return Call(
        "Reverse",
        lambda ops, x: [ops.agreed_reverse(x)],
        reference,
        rows_of(partial(anything, rng, shape, dtype)),
        (lambda x, d_y: reference(d_y)) if dtype in FLOATS + COMPLEX else None,
    )


def scale(rng, number):
    dtype, shape = in_turn(FLOATS, number + number // 8), some_shape(rng, number)
    attributes = in_turn(
        [{"factor": 1 - 1e-7}, {}, {"factor": 1e300}, {"factor": 1e-50}, {}], number
    )
    weight_shape = shape[rng.integers(len(shape) + 1) :]

    def rounded(products):
        values = np.asarray(products * attributes.get("factor", 0.1))
        return values if dtype is np.float64 else values.astype(np.float32).astype(dtype)

    def gradient(x, weight, d_y):
        products = x.astype(float) * d_y.astype(float)
        sums = products.sum(tuple(range(x.ndim - weight.ndim))) + 0.0
        return [rounded(d_y.astype(float) * weight.astype(float)), rounded(sums)]

    makers = (partial(small, rng, each, dtype) for each in (shape, weight_shape))
    return Call(
        "Scale",
        lambda ops, x, weight: [ops.agreed_scale(x, weight, **attributes)],
        lambda x, weight: [rounded(x.astype(float) * weight.astype(float))],
        rows_of(*makers, shared=in_turn([[1], [], [0]], number)),
        gradient,
        attributes,
    )


def mismatch(rng, number):
    shapes = in_turn([((2, 3), (3, 2)), ((3, 1), (1, 3)), ((4,), (5,))], number)
    return Call(
        "Scale",
        lambda ops, x, weight: [ops.agreed_scale(x, weight)],
        None,
        rows_of(*(partial(small, rng, shape, np.float32) for shape in shapes)),
        error=f"weight has the shape {list(shapes[1])}, but y has {list(shapes[0])}",
    )


def rotate(rng, number):
    dtype = in_turn([np.float32, np.int32, object, np.float16, np.bool_], number)
    count, by = in_turn([3, 1, 2, 18], number), int(rng.integers(-2, 3))
    shapes = [some_shape(rng, number + item) for item in range(count)]

    def rotated(items, by):
        return [in_turn(items, item + by) for item in range(count)]

    return Call(
        "Rotate",
        lambda ops, *xs: ops.agreed_rotate(list(xs), by=by),
        lambda *xs: rotated(xs, by),
        rows_of(
            *(partial(anything, rng, shape, dtype) for shape in shapes), shared=[1][: count - 1]
        ),
        (lambda *both: rotated(both[count:], -by)) if dtype in FLOATS else None,
        {"by": by},
    )


def take(rng, number):
    count = in_turn([3, 0, 5, 1], number)
    return Call(
        "Take",
        lambda ops, x: [ops.agreed_take(x, count)],
        lambda x: [x[:count]],
        rows_of(partial(small, rng, [5], np.float32)),
    )


def positive(rng, number):
    values = small(rng, [6], np.float32) - 3 * (number % 4 == 1)
    return Call(
        "Positive",
        lambda ops, x: [ops.agreed_positive(x)],
        lambda x: [x[x > 0]],
        rows_of(partial(rng.permutation, values)),
        features={"DynamicOutput"},
    )


def summed_to(values, like):
    padded = (1,) * (values.ndim - like.ndim) + like.shape
    axes = tuple(axis for axis, size in enumerate(values.shape) if size != padded[axis])
    return np.asarray(values.sum(axes) + 0.0, like.dtype).reshape(like.shape)


def affine(rng, number):
    """Its gradient and its batch are declared, and its bias is optional."""
    shape = in_turn([(4, 3), (4,), (2, 2, 2), (0, 3), (2, 5)], number)
    dtype, count = in_turn([np.float32, np.float64], number // 2), in_turn([3, 3, 2], number)

    def gradient(x, weight, *rest):
        *bias, d_y = rest
        return [d_y * weight, summed_to(d_y * x, weight), *(summed_to(d_y, b) for b in bias)]

    makers = [partial(small, rng, each, dtype) for each in (shape, shape[-1:], shape[-1:])]
    shared = in_turn([[1, 2], [1, 2], [0], [1], []], number + number // 5)
    return Call(
        "Affine",
        lambda ops, *inputs: [ops.agreed_affine(*inputs)],
        lambda x, weight, *bias: [sum(bias, x * weight)],
        rows_of(*makers[:count], shared=[at for at in shared if at < count]),
        gradient,
    )


def product(rng, number):
    """It is elementwise, and its gradient leaves it to the runtime to undo the broadcasting."""
    shapes = in_turn([((4, 1), (3,)), ((), (2, 2)), ((2, 3), (2, 3)), ((0,), (2, 1))], number)
    factor = in_turn([0.5, -2.0], number)
    return Call(
        "Product",
        lambda ops, a, b: [ops.agreed_product(a, b, factor)],
        lambda a, b: [np.float32(factor) * a * b],
        rows_of(
            *(partial(small, rng, shape, np.float32) for shape in shapes),
            shared=in_turn([[0], [], [1]], number),
        ),
        lambda a, b, d_y: [summed_to(factor * d_y * b, a), summed_to(factor * d_y * a, b)],
        {"factor": factor},
    )


def running_sum(rng, number):
    def sums(x):
        return np.cumsum(x + np.float32(0), -1)

    return Call(
        "RunningSum",
        lambda ops, x: [ops.agreed_running_sum(x)],
        lambda x: [sums(x)],
        rows_of(partial(small, rng, in_turn([(4,), (2, 4), (1,), (2, 1, 3)], number), np.float32)),
        lambda x, d_y: [sums(d_y[..., ::-1])[..., ::-1]],
    )


def arrange(rng, number):
    """Its attributes hold a shape and a dtype."""
    size, shape = in_turn([(6, [2, None]), (1, []), (4, None), (0, (3, 0))], number)
    dtype = in_turn([np.int32, np.float32], number)
    like = in_turn([np.int32, None, "bfloat16", np.dtype("float32")], number + number // 4)
    sizes = [-1] if shape is None else [-1 if each is None else each for each in shape]
    return Call(
        "Arrange",
        lambda ops, x: list(ops.agreed_arrange(x, shape, like)),
        lambda x: [x.reshape(sizes), np.dtype(like or "float32") == dtype],
        rows_of(partial(small, rng, [size], dtype)),
        attributes={"shape": shape, "like": like},
    )


_keys = itertools.count()


def stateful(rng, number):
    """The earlier a call is, the longer it waits for its input. Some results go unused."""
    digits = [int(each) for each in rng.integers(1, 10, in_turn([3, 2, 4], number))]
    used = [each for each in range(len(digits)) if number % 2 == 0 or each != len(digits) - 2]

    def run(ops, key):
        keys = [key]
        while len(keys) < len(digits):
            keys.append(ops.agreed_reverse(keys[-1]))
        results = [ops.agreed_append(keys.pop(), each, is_last=not keys) for each in digits]
        return [results[each] for each in used]

    numbers = list(itertools.accumulate(digits, lambda so_far, digit: 10 * so_far + digit))
    return Call(
        "Append",
        run,
        lambda key: [np.int32(numbers[each]) for each in used],
        rows_of(lambda: np.array(next(_keys), np.int32)),
        attributes={"digits": digits, "used": used},
        features={"stateful"},
    )


def count(rng, number):
    calls = in_turn([3, 1, 2], number)
    return Call(
        "Count",
        lambda ops, key: [ops.agreed_count(key) for _ in range(calls)],
        lambda key: list(np.arange(1, calls + 1, dtype=np.int32)),
        rows_of(lambda: np.array(next(_keys), np.int32)),
        features={"stateful"},
    )


def keyed_rows():
    """The rows share one object, and may run in any order, so each has its own part of that."""
    return [[np.array(row, np.int32)] for row in range(ROWS)]


def ledger(rng, number):
    """The state has content before the calls, and attributes that decide values and a shape."""
    base, width, digits = in_turn([10, 7], number), 1 + number % 3, rng.integers(1, 7, 3).tolist()

    def hold(ops):
        state = ops.Ledger(base, width)
        state.restore(np.arange(ROWS, dtype=np.int32), np.arange(ROWS) + 1)
        return state

    def run(ops, state, key):
        results = []
        for digit in digits:
            results.append(ops.agreed_ledger_read(state, key))
            ops.agreed_ledger_push(state, ops.agreed_reverse(key), digit)
        return [*results, ops.agreed_ledger_read(state, key)]

    def reference(key):
        numbers = itertools.accumulate(digits, lambda so_far, x: base * so_far + x, initial=key + 1)
        return [np.full(width, each, np.int32) for each in numbers]

    return Call("Ledger", run, reference, keyed_rows(), features={"state"}, hold=hold)


def shift(rng, number):
    dtype, digits = in_turn([np.float32, np.float64], number), rng.integers(1, 10, 3).tolist()

    def run(ops, numbers, key):
        results = [ops.agreed_shift(numbers, key, each) for each in digits]
        return [results[0], results[2]]

    def reference(key):
        numbers = [*itertools.accumulate(digits, lambda so_far, x: 10 * so_far + x, initial=key)]
        return [dtype(numbers[1]), dtype(numbers[3])]

    def hold(ops):
        return ops.variable(np.arange(ROWS, dtype=dtype))

    features = {"Variable", np.dtype(dtype).name}
    return Call("Shift", run, reference, keyed_rows(), features=features, hold=hold)


def in_numpy(value):
    """NumPy's own strings would lose a zero byte at their end."""
    is_text = any(isinstance(each, str | bytes) for each in np.array(value, object).flat)
    return np.array(value, object if is_text else None)[()]


def echo(op, rng, number):
    """The first calls take the defaults, and then each extreme in turn."""
    given, parameters = {}, ECHOES[op]
    for position, (name, (kind, default)) in enumerate(parameters.items()):
        if number < 2 and default is not REQUIRED:
            given |= {name: None} if number else {}
        elif number < 6:
            given[name] = in_turn(kind.extremes, number - 2 + position * ("List" not in op))
        elif default is REQUIRED or rng.random() < 0.7:
            given[name] = kind.draw(rng)
    expected = b"".join(
        kind.bytes_of(default if given.get(name) is None else given[name])
        for name, (kind, default) in parameters.items()
    )

    def run(ops, x):
        function = getattr(ops, "agreed" + re.sub("([A-Z])", r"_\1", op).lower())
        if number % 2:
            return [function(x, *map(given.get, parameters), "with_a_name")]
        if number % 4 == 2:
            return [function(x, **{name: in_numpy(value) for name, value in given.items()})]
        return [function(x, **given)]

    rows = rows_of(lambda: np.array(rng.integers(256), np.uint8))
    return Call(op, run, lambda x: [np.frombuffer(expected, np.uint8) + x], rows, None, given)


# The quick form makes this many calls of each kind.
KINDS = [
    (reverse, len(DTYPES) + 3),
    (scale, 6),
    (mismatch, 1),
    (rotate, 3),
    (take, 2),
    (positive, 2),
    (affine, 4),
    (product, 3),
    (running_sum, 2),
    (arrange, 2),
    (stateful, 2),
    (count, 1),
    *((partial(echo, op), 6) for op in ECHOES),
    (ledger, 1),
    (shift, 2),
]


@np.errstate(all="ignore")
def draw_calls(seed, times):
    return [
        make(np.random.default_rng([seed, position, number]), number)
        for position, (make, quick) in enumerate(KINDS)
        for number in range(quick * times)
    ]


def register_gradients(ops, register):
    """They use only our ops, which every mode can run."""

    @register("Agreed>Reverse")
    def _(op, d_y):
        return ops.agreed_reverse(d_y)

    @register("Agreed>Scale")
    def _(op, d_y):
        (x, weight), factor = op.inputs, op.get_attr("factor")
        d_weight = ops.agreed_scale_weight_gradient(x, d_y, weight, factor)
        return ops.agreed_scale(d_y, weight, factor), d_weight

    # A graph needs one for each op that it differentiates, even if no gradient reaches that op.
    for name in ("Agreed>Take", "Agreed>Positive", "Agreed>Arrange", "Agreed>Shift"):
        register(name)(lambda op, *d_ys: [None] * len(op.inputs))

    @register("Agreed>RunningSum")
    def _(op, d_y):
        return ops.agreed_running_sum(d_y, not op.get_attr("backwards"))

    @register("Agreed>Rotate")
    def _(op, *d_ys):
        return ops.agreed_rotate(list(d_ys), by=-op.get_attr("by"))
