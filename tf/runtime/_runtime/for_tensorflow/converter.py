"""Helps the TFLite converter with portable ops.

All that the runtime assumes about the converter's private parts is in this file. Where a part is
missing, the converter runs unchanged, and gives its own errors.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .internals import find, patch

_CONVERT = "lite.python.convert:convert"
_SCHEMA = "lite.python.schema_py_generated"
_ERROR = "lite.python.convert:ConverterError"
_CALIBRATE = "lite.python.optimize.calibrator:Calibrator.calibrate"
_INTERPRETER = "lite.python.interpreter"
_FLATBUFFERS = "lite.tools.flatbuffer_utils"


def explain_bfloat16(op: str) -> None:
    """Has the error of a converter that lacks bfloat16 name this op."""
    if find(_ERROR):
        patch(_CONVERT, _convert_with_bfloat16, "tfop_given_bfloat16", {op: None})


def _convert_with_bfloat16(convert: Any, ops: dict[str, None], /, *args: Any, **kwargs: Any) -> Any:
    try:
        return convert(*args, **kwargs)
    except find(_ERROR) as error:
        if "element type 'bf16'" not in str(error):
            raise
        raise find(_ERROR)(
            f"This converter has no bfloat16, which {', '.join(sorted(ops))} was "
            f"given. Cast to float32, or convert with a newer TensorFlow.\n{error}"
        ) from None


def refuse_effects(op: str) -> None:
    """Has the converter name this op, which takes a state or a variable, and not fail obscurely."""
    if find(_ERROR):
        patch(_CONVERT, _convert_without_effects, "tfop_with_effects", {op: None})


def _convert_without_effects(convert: Any, ops: Any, /, flags: Any, *args: Any, **more: Any) -> Any:
    def refuse_those_in(data: bytes) -> None:
        if op := next((op for op in sorted(ops) if op.encode() in data), None):
            raise find(_ERROR)(
                f"TFLite cannot hold the state or the variable that {op} takes. "
                "Serve a SavedModel, or convert a function that does without the op."
            )

    try:
        model = convert(flags, *args, **more)
    except find(_ERROR):
        with suppress(OSError):
            refuse_those_in(
                Path(getattr(flags, "saved_model_dir", ""), "saved_model.pb").read_bytes()
            )
        raise
    refuse_those_in(model if isinstance(model, bytes) else b"")
    return model


def explain_unknown_rank(op: str) -> None:
    """Has the converter name this op where it hides a rank that another op needs.

    The converter does not ask Python for shapes. It keeps a convolution whose input has no rank as
    a custom op, for which no interpreter has a kernel, and names only the convolution.
    """
    if find(_ERROR) and find(_SCHEMA):
        patch(_CONVERT, _convert_without_ranks, "tfop_hiding_ranks", {op: None})


def _convert_without_ranks(convert: Any, ops: dict[str, None], /, *args: Any, **kwargs: Any) -> Any:
    model = convert(*args, **kwargs)
    for ours, stuck in _stuck_ops(model, ops) if isinstance(model, bytes) else ():
        message = (
            f"The converter left {stuck} as a custom op, and does not know the rank of its "
            f"input, which comes from {ours}. That op's shape rule reads attributes, so the "
            f"converter cannot run it.\nGive the struct of {ours} a static partial_shape that "
            "states the rank, or pass the op's output through tf.reshape."
        )
        if "Conv" in stuck:
            raise find(_ERROR)(message)
        warnings.warn(message, RuntimeWarning, stacklevel=1)  # An app may have that kernel.
    return model


def _stuck_ops(data: bytes, rankless: dict[str, None]) -> Iterator[tuple[str, str]]:
    """Yields each of TensorFlow's ops that stayed custom, after the op that hid a rank from it."""
    model = find(_SCHEMA).Model.GetRootAsModel(data, 0)
    for graph in map(model.Subgraphs, range(model.SubgraphsLength())):
        hidden_by: dict[int, str] = {}
        for node in map(graph.Operators, range(graph.OperatorsLength())):
            op = (model.OperatorCodes(node.OpcodeIndex()).CustomCode() or b"").decode()
            inputs = map(node.Inputs, range(node.InputsLength()))
            cause = next(filter(None, map(hidden_by.get, inputs)), op if op in rankless else None)
            if cause and op and hasattr(tf.raw_ops, op):
                yield cause, op
            for output in map(node.Outputs, range(node.OutputsLength())):
                tensor = graph.Tensors(output)
                if cause and not (tensor.ShapeLength() or tensor.HasRank()):
                    hidden_by[output] = op if op in rankless else cause


def serve_calibration(ops: list[str], make_delegate: Callable[[], Any]) -> None:
    """Lets the converter quantise a model that holds these ops.

    For that, the converter first runs the model, and notes the range of each tensor. Its own
    interpreter takes no delegate, so such a model is run by an ordinary one.
    """
    if all(map(find, (_SCHEMA, _INTERPRETER, _FLATBUFFERS))):
        patch(_CALIBRATE, _calibrate, "tfop_delegates", dict.fromkeys(ops, make_delegate))


def _calibrate(
    calibrate: Any, by_op: dict[str, Any], /, calibrator: Any, samples: Callable[[], Iterable[Any]]
) -> Any:
    if not hasattr(calibrator, "_model_content"):
        return calibrate(calibrator, samples)
    content = bytes(calibrator._model_content)
    model = find(_FLATBUFFERS).convert_bytearray_to_object(content)
    custom = ((code.customCode or b"").decode() for code in model.operatorCodes)
    if not (makers := dict.fromkeys(by_op[op] for op in custom if op in by_op)):
        return calibrate(calibrator, samples)
    _add_ranges(model, _interpreter(content, [make() for make in makers]), samples())
    return bytes(find(_FLATBUFFERS).convert_object_to_bytearray(model))


def _interpreter(content: bytes, delegates: list[Any]) -> Any:
    module = find(_INTERPRETER)
    with warnings.catch_warnings():
        # The interpreter warns that it is deprecated, and that it keeps all tensors.
        warnings.simplefilter("ignore")
        return module.Interpreter(
            model_content=content,
            experimental_delegates=delegates,
            experimental_op_resolver_type=module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=True,
        )


def _run_sample(model: Any, interpreter: Any, sample: Any) -> int:
    """The sample may have any form that the converter takes. Returns the subgraph that it ran."""
    key, inputs = sample if isinstance(sample, tuple) else (None, sample)
    if isinstance(inputs, dict):
        interpreter.get_signature_runner(key)(**{n: np.asarray(x) for n, x in inputs.items()})
        signatures = (
            each for each in model.signatureDefs if key in (None, each.signatureKey.decode())
        )
        return int(next(signatures).subgraphIndex)
    places = model.subgraphs[0].inputs
    if not isinstance(inputs, list) or len(inputs) != len(places):
        raise ValueError(
            "representative_dataset must yield a list with an array for each of the model's "
            f"{len(places)} inputs, or a dictionary of them by name."
        )
    for place, value in zip(places, inputs, strict=True):
        interpreter.resize_tensor_input(place, np.shape(value))
    interpreter.allocate_tensors()
    for place, value in zip(places, inputs, strict=True):
        interpreter.set_tensor(place, np.asarray(value))
    interpreter.invoke()
    return 0


def _add_ranges(model: Any, interpreter: Any, samples: Iterable[Any]) -> None:
    schema = find(_SCHEMA)
    ranges: dict[Any, tuple[float, float]] = {}
    for sample in samples:
        number = _run_sample(model, interpreter, sample)
        graph = model.subgraphs[number]
        for index in {*graph.inputs, *(each for node in graph.operators for each in node.outputs)}:
            if (tensor := graph.tensors[index]).type != schema.TensorType.FLOAT32:
                continue
            with suppress(ValueError):  # The tensor is empty.
                values = interpreter.get_tensor(index, number)
                values = values[np.isfinite(values)]
                low, high = ranges.get(tensor, (np.inf, -np.inf))
                ranges[tensor] = min(low, values.min()), max(high, values.max())
    if not ranges:
        raise ValueError("representative_dataset yields no sample. Yield a few typical inputs.")
    for tensor, (low, high) in ranges.items():
        tensor.quantization = tensor.quantization or schema.QuantizationParametersT()
        tensor.quantization.min, tensor.quantization.max = [low], [high]
