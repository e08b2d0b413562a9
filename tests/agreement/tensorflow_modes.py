"""The ways in which TensorFlow runs an op on the CPU."""

import contextlib
import io
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import keras
import numpy as np
import tensorflow as tf
from agreed.python.ops._agreed_ops_functions import Ledger
from agreed.python.ops._lite_loader import load_delegate
from agreed.python.ops._op_loader import load_ops

from tests.agreement.calls import ROWS, register_gradients
from tests.agreement.modes import Mode

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * ROWS
)
tf.get_logger().setLevel("ERROR")
ops = load_ops("agreed")
ops.Ledger, ops.variable = Ledger, tf.Variable
register_gradients(ops, tf.RegisterGradient)
MINOR = tf.__version__.rpartition(".")[0]
function = partial(tf.function, autograph=False)


def as_arrays(tensors):
    def convert(tensor):
        return np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype)

    return tf.nest.map_structure(convert, tensors)


def specs_of(arrays):
    return [tf.TensorSpec(x.shape, tf.as_dtype(x.dtype), f"x{i}") for i, x in enumerate(arrays)]


def tape_around(run_rows, data):
    variables = [tf.constant(data.rows[row][position]) for row, position in data.variables()]
    with tf.GradientTape() as tape:
        tape.watch(variables)
        outputs = run_rows(data.rows_with(variables, tf.constant))
    targets = [row[position] for row in outputs for position in data.seeded]
    seeds = [tf.constant(seed) for row in data.seeds for seed in row]
    return as_arrays([outputs, tape.gradient(targets, variables, seeds) if targets else []])


def row_by_row(f, data):
    return tape_around(lambda rows: [f(*row) for row in rows], data)


def tape_inside(run_rows, f, data):
    """Serves a mode that cannot be differentiated, by running the gradient's own program."""
    count = len(data.shared)

    def with_gradients(*both):
        inputs, seeds = both[:count], list(both[count:])
        variables = [inputs[position] for position in data.differentiated]
        with tf.GradientTape() as tape:
            tape.watch(variables)
            outputs = f(*inputs)
        targets = [outputs[position] for position in data.seeded]
        return outputs + (tape.gradient(targets, variables, seeds) if targets else [])

    with_gradients.held = f.held
    results = run_rows(with_gradients, list(map(list.__add__, data.rows, data.seeds)))
    split = len(results[0]) - len(data.differentiated)
    return [row[:split] for row in results], data.summed([row[split:] for row in results])


def in_compiled_branch(f, data):
    @function(jit_compile=True)
    def branch(is_taken, *inputs):
        return tf.compat.v1.cond(is_taken, lambda: f(*inputs), lambda: f(*inputs), strict=True)

    return row_by_row(partial(branch, tf.constant(True)), data)


def vectorized_map(f, data):
    def run_rows(rows):
        def of_row(own):
            return f(*(own.get(position, x) for position, x in enumerate(rows[0])))

        columns = enumerate(zip(*rows, strict=True))
        stacked = {position: tf.stack(xs) for position, xs in columns if not data.shared[position]}
        outputs = tf.vectorized_map(of_row, stacked, warn=False)
        return [[y[row] for y in outputs] for row in range(ROWS)]

    return tape_around(run_rows, data)


@cache
def mirrored_strategy():
    return tf.distribute.MirroredStrategy([f"CPU:{row}" for row in range(ROWS)])


def on_replicas(f, rows):
    strategy = mirrored_strategy()
    inputs = strategy.experimental_distribute_values_from_function(
        lambda replica: tuple(map(tf.constant, rows[replica.replica_id_in_sync_group]))
    )
    step = function(lambda inputs: strategy.experimental_local_results(strategy.run(f, inputs)))
    return as_arrays(step(inputs))


@cache
def new_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run_saved(folder, data):
    try:
        model = tf.saved_model.load(folder)
        return row_by_row(lambda *inputs: model.serve(list(inputs)), data)
    except tf.errors.OpError as error:  # Its node cannot be pickled.
        raise RuntimeError(error.message) from None


def in_new_process(save, f, data):
    with tempfile.TemporaryDirectory() as folder:
        save(f, specs_of(data.rows[0]), folder)
        return new_process().submit(run_saved, folder, data).result()


def save_module(f, specs, folder):
    module = tf.Module()
    module.held = f.held
    module.serve = function(lambda inputs: f(*inputs), input_signature=[specs])
    tf.saved_model.save(module, folder, signatures={})


def export_with_keras(f, specs, folder):
    class Model(keras.Model):
        def call(self, inputs):
            return f(*inputs)

    model = Model(autocast=False)
    for number, each in enumerate(f.held):  # Keras 3.12 exports no resource that is in a list.
        setattr(model, f"held{number}", each)
    model.built = model._called = True  # A trial call would count as one of a stateful op.
    with contextlib.redirect_stdout(io.StringIO()):
        model.export(folder, input_signature=[specs])


def in_tflite(f, rows):
    shapes = [x.shape for x in rows[0]]
    # The interpreter's Python misreads a string that is a scalar, so that enters as a vector.
    rows = [[np.atleast_1d(x) if x.dtype == object else x for x in row] for row in rows]

    def named(*inputs):
        inputs = (
            x if x.shape == s else tf.reshape(x, s) for x, s in zip(inputs, shapes, strict=True)
        )
        return {f"y{i}": y for i, y in enumerate(f(*inputs))}

    module = tf.Module()
    module.f, module.held = function(named), f.held
    traced = module.f.get_concrete_function(*specs_of(rows[0]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], module)
    converter.allow_custom_ops = True
    delegates = [load_delegate("agreed")]
    interpreter = tf.lite.Interpreter(
        model_content=converter.convert(), experimental_delegates=delegates
    )
    return [invoke(interpreter, row) for row in rows]


def invoke(interpreter, inputs):
    (places,) = interpreter._get_full_signature_list().values()
    interpreter.allocate_tensors()
    for i, x in enumerate(inputs):
        interpreter.set_tensor(places["inputs"][f"x{i}"], x)
    interpreter.invoke()
    details = {each["index"]: each for each in interpreter.get_output_details()}
    outputs = (details[places["outputs"][f"y{i}"]] for i in range(len(places["outputs"])))
    # The interpreter's Python cannot read a dynamic tensor that is empty, whatever op made it.
    return [
        np.empty(y["shape"], y["dtype"])
        if 0 in y["shape"] and y["dtype"] is not np.bytes_
        else interpreter.get_tensor(y["index"])
        for y in outputs
    ]


MODES = [
    Mode("eager", row_by_row),
    Mode("function", lambda f, data: row_by_row(function(f), data)),
    Mode("xla", lambda f, data: row_by_row(function(f, jit_compile=True), data), ("XLA",)),
    Mode("xla_branch", in_compiled_branch, ("XLA", "A branch under XLA")),
    Mode("vectorized_map", vectorized_map, ("tf.vectorized_map",)),
    Mode("mirrored", partial(tape_inside, on_replicas)),
    Mode("saved_model", partial(in_new_process, save_module)),
    Mode("keras_export", partial(in_new_process, export_with_keras)),
    Mode("tflite", partial(tape_inside, in_tflite), ("TFLite", f"TFLite from TensorFlow {MINOR}")),
]
