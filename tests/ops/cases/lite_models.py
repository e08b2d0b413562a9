"""Small TFLite models, and what each must give. Running the file converts them.

test_lite.py writes them to a folder, and then runs lite_runs.py in each runtime.
"""

import json
import struct

import features
import flatbuffers
import lists
import numpy as np
import scale
import segmentation_ops as segmentation
import tensorflow as tf
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema

RANDOM = np.random.default_rng(0)
MODELS, CASES = {}, {}


def plain(array):
    array = np.asarray(array)
    if array.dtype.kind in "OS":
        return {"dtype": "S", "shape": array.shape, "values": [s.decode() for s in array.flat]}
    return {"dtype": array.dtype.name, "shape": array.shape, "values": array.ravel().tolist()}


def add(name, model, runs=(), error=None):
    MODELS[name] = model
    runs = [[list(map(plain, side)) for side in run] for run in runs]
    CASES[name] = {"runs": runs, "error": error}


def converter_of(function, *specs):
    def named(*inputs):
        return {f"y{i}": y for i, y in enumerate(tf.nest.flatten(function(*inputs)))}

    specs = [tf.TensorSpec(spec.shape, spec.dtype, f"x{i}") for i, spec in enumerate(specs)]
    module = tf.Module()
    module.f = tf.function(named, input_signature=specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [module.f.get_concrete_function()], module
    )
    converter.allow_custom_ops = True
    return converter


def convert(name, function, specs, *samples, error=None):
    """Each sample resizes the inputs of the one interpreter."""
    outputs = [tf.nest.flatten(function(*sample)) if not error else [] for sample in samples]
    add(name, converter_of(function, *specs).convert(), zip(samples, outputs, strict=True), error)


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


FILTER, BIAS = floats(4, 3, 2, 3), floats(4)
MIXER = floats(3, 3, 3, 3) / 5
IMAGES = tf.TensorSpec([None, None, None, 3])


def network(x):
    pooled, argmax = segmentation.max_pool_with_argmax(x + 1, (2, 3))
    restored = segmentation.max_unpool(tf.nn.conv2d(pooled, MIXER, 1, "SAME"), argmax, (2, 3))
    return segmentation.conv2d_transpose_bias(restored, FILTER, BIAS, (2, 1)) * 2


sizes = [(1, 4, 6, 3), (2, 8, 3, 3), (1, 2, 9, 3)]
convert("network", network, [IMAGES], *([floats(*size)] for size in sizes))
convert("threaded", network, [tf.TensorSpec([1, 96, 96, 3])], [floats(1, 96, 96, 3)])
convert(
    "unread output",
    lambda x: segmentation.max_pool_with_argmax(x)[0],
    [IMAGES],
    [floats(1, 5, 4, 3)],
)
convert(
    "size from data",
    lambda x: [scale.ops.select_by_sign(x, "negative").kept * 2, scale.ops.scale(x, factor=0.5)],
    [tf.TensorSpec([None])],
    *([np.float32(x)] for x in ([1, -2, -3], [-4, 5, 6], [1, 2, 3], [-1] * 50)),
)
convert(
    "strings",
    features.ops.tally,
    [tf.TensorSpec([None], tf.string), tf.TensorSpec([None])],
    [np.array([b"b", b"a", b"b"]), np.float32([1, 2, 4])],
    [np.array([b"long" * 40, b"z", b"long" * 40]), np.float32([1, 2, 4])],
)
for dtype in (np.int64, np.uint8, np.bool_, np.float64):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    convert(
        f"backwards {x.dtype}", features.ops.test_backwards, [tf.TensorSpec(x.shape, x.dtype)], [x]
    )
convert(
    "in a loop",
    lambda x: tf.while_loop(
        lambda x: x[0] < 20, lambda x: [tf.reshape(scale.ops.scale(x), [2])], [x]
    ),
    [tf.TensorSpec([2])],
    [tf.constant([1.0, 3.0])],
)
convert(
    "error from the kernel",
    segmentation.max_unpool,
    [tf.TensorSpec([1, 1, 1, 1])] * 2,
    [floats(1, 1, 1, 1), np.float32([[[[9]]]])],
    error="MaxUnpooling2D: argmax holds 9",
)


def one_node(op, options, inputs, outputs, change=lambda graph: None):
    """`inputs` are arrays, and `outputs` is how many of float32 there are."""
    graph, model = schema.SubGraphT(), schema.ModelT()
    graph.tensors = [schema.TensorT() for _ in range(len(inputs) + outputs)]
    for number, tensor in enumerate(graph.tensors):
        is_input = number < len(inputs)
        tensor.name = f"x{number}" if is_input else f"y{number - len(inputs)}"
        tensor.shape = list(inputs[number].shape) if is_input else []
        tensor.type = (
            getattr(schema.TensorType, inputs[number].dtype.name.upper()) if is_input else 0
        )
    node, code = schema.OperatorT(), schema.OperatorCodeT()
    graph.inputs, graph.outputs = [*range(len(inputs))], [*range(len(inputs), len(graph.tensors))]
    node.inputs, node.outputs, node.customOptions = [*graph.inputs], graph.outputs, list(options)
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    graph.operators, code.customCode = [node], op
    model.version, model.subgraphs, model.operatorCodes = 3, [graph], [code]
    model.buffers = [schema.BufferT()]
    change(graph)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def raw(*fields):
    return struct.pack(f"<{len(fields)}i", *fields)


POOL, X = "MaxPoolingWithArgmax2D", floats(1, 6, 6, 3)
RAW_POOL = raw(1, 3, 2, 3, 2, 0, -1, -1)  # Widths come first.
POOLED = [y.numpy() for y in segmentation.max_pool_with_argmax(X, (2, 3))]
for op, options, inputs, outputs in [
    (POOL, RAW_POOL, [X], POOLED),
    ("max_pooling.with_argmax_2d", RAW_POOL, [X], POOLED),
    (
        "MaxUnpooling2D",
        raw(2, 3, 2, 3, 2, 0, 0, 0),
        POOLED,
        [segmentation.max_unpool(*POOLED, (2, 3))],
    ),
    (
        "Convolution2DTransposeBias",
        raw(2, 1, 2),
        [X, FILTER, BIAS],
        [segmentation.conv2d_transpose_bias(X, FILTER, BIAS, (2, 1), "VALID")],
    ),
]:
    add(f"raw {op}", one_node(op, options, inputs, len(outputs)), [(inputs, outputs)])


EMPTY = [floats(1, 1, 2, 0), floats(4, 2**22, 2**22, 0), BIAS]
add(
    "empty filter",
    one_node("Convolution2DTransposeBias", raw(1, 1, 1), EMPTY, 1),
    [(EMPTY, [np.broadcast_to(BIAS, (1, 1, 2, 4))])],
)


ROWS, SIZE = floats(5, 3), tf.TensorSpec([2], tf.int32)
convert(
    "lists",
    lambda x: (lists.ops.weigh([x, x[0]], x[1], [1, 2, 3]), lists.ops.cut(x, [1, 4], 2)),
    [tf.TensorSpec([5, 3])],
    [ROWS],
)
convert(
    "sizes from an input",
    lists.ops.spread,
    [tf.TensorSpec([3]), SIZE],
    [ROWS[0], np.int32([2, 3])],
    [ROWS[0], np.int32([7, 3])],
)


def quantise(graph):
    parameters = graph.tensors[0].quantization = schema.QuantizationParametersT()
    parameters.scale, parameters.zeroPoint = [0.5], [0]


def leave_out(graph):
    graph.operators[0].inputs = [-1]


def named(**options):
    return flexbuffers.Dumps({"filter_size": [2, 2], "strides": [2, 2], **options})


for error, options, x, *more in [
    ("options end after 10 bytes", RAW_POOL[:10], X),
    ("but start with 7", raw(7, 2, 2, 2, 2, 0), X),
    ("strides must be from 1 to 4096", raw(1, 0, 2, 2, 2, 0), X),
    ("fused activation", raw(1, 2, 2, 2, 2, 1), X),
    ("filter_size must have 2 elements", b"", X),
    ("padding must be one of", named(padding="FULL"), X),
    ("strides must be a list", named(strides=2), X),
    (
        "the option d..lation, which this op lacks",
        bytes(named(dOOlation=2)).replace(b"OO", b"\xff\xfe"),
        X,
    ),
    ("input must have rank 4", RAW_POOL, X[0]),
    ("input is int32, but must be one of .float32, float64", RAW_POOL, X.astype(np.int32)),
    ("output is float32, but must be one of .float64", RAW_POOL, X.astype(np.float64)),
    ("input is quantised to int8", RAW_POOL, X.astype(np.int8), quantise),
    ("leaves out a tensor", RAW_POOL, X, leave_out),
]:
    add(f"refused {len(CASES)}", one_node(POOL, options, [x], 2, *more), [([x], [])], error)
add("too few outputs", one_node(POOL, RAW_POOL, [X], 1), [([X], [])], "has 1 inputs and 1 outputs")
add("no raw reader", one_node("Scale", raw(1), [X], 1), [([X], [])], "give the op a read_options")


def write(folder):
    for name, model in MODELS.items():
        (folder / f"{name}.tflite").write_bytes(model)
    (folder / "cases.json").write_text(json.dumps(CASES))
