"""Loads this package's TFLite delegates. The build copies this file into each package."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ._library_loader import open_library

_PACKAGE = __name__.removesuffix(".python.ops._lite_loader")
_RUNTIMES = ("ai_edge_litert", "tflite_runtime", "tensorflow")


def _loader() -> Any:
    """Any runtime's delegate object suits the others. Two runtimes in one process may clash."""
    imported = (name for name in _RUNTIMES if sys.modules.get(name))
    installed = filter(importlib.util.find_spec, _RUNTIMES)
    runtime = next(imported, None) or next(installed, None)
    if runtime is None:
        raise ImportError(
            f"{_PACKAGE}'s delegate needs a runtime. Run `pip install ai-edge-litert`."
        )
    if runtime == "tensorflow":
        return importlib.import_module(runtime).lite.experimental.load_delegate
    return importlib.import_module(f"{runtime}.interpreter").load_delegate


def load_delegate(name: str) -> Any:
    """Returns a new delegate with the ops of `custom_op(name = name, lite = True)`."""
    library = Path(__file__).absolute().parents[2] / f"{name}_lite.so"
    how_to_build = f"set `lite = True` in its custom_op and run `make {name}_op`"
    return open_library(library, _PACKAGE, how_to_build, lambda path: _loader()(path))


# To quantise a model, the converter first runs it, and notes the range of each tensor. Its own
# interpreter for that takes no delegate. So a model with our ops is run by an ordinary one.


def serve_calibration(name: str, ops: list[str]) -> None:
    module = sys.modules.get("tensorflow.lite.python.optimize.calibrator")
    if not module:
        return
    calibrate = module.Calibrator.calibrate
    # The packages of a process share one table: for each op, what makes its delegate.
    if not hasattr(calibrate, "tfop_delegates"):
        module.Calibrator.calibrate = calibrate = _with_delegates(calibrate)
    calibrate.tfop_delegates.update(dict.fromkeys(ops, functools.partial(load_delegate, name)))


def _with_delegates(original: Callable[..., Any]) -> Any:
    by_op: dict[str, Callable[[], Any]] = {}

    @functools.wraps(original)
    def calibrate(calibrator: Any, samples: Callable[[], Iterable[Any]]) -> Any:
        from tensorflow.lite.tools import flatbuffer_utils

        content = bytes(calibrator._model_content)
        model = flatbuffer_utils.convert_bytearray_to_object(content)
        custom = ((code.customCode or b"").decode() for code in model.operatorCodes)
        if not (makers := dict.fromkeys(by_op[op] for op in custom if op in by_op)):
            return original(calibrator, samples)
        _add_ranges(model, _interpreter(content, [make() for make in makers]), samples())
        return bytes(flatbuffer_utils.convert_object_to_bytearray(model))

    vars(calibrate)["tfop_delegates"] = by_op
    return calibrate


def _interpreter(content: bytes, delegates: list[Any]) -> Any:
    from tensorflow.lite.python.interpreter import Interpreter, OpResolverType

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of its deprecation, and of keeping all tensors.
        return Interpreter(
            model_content=content,
            experimental_delegates=delegates,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=True,
        )


def _run_sample(model: Any, interpreter: Any, sample: Any) -> int:
    """It may have any form that the converter takes. Returns the subgraph that it ran."""
    import numpy as np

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
    import numpy as np
    from tensorflow.lite.python.schema_py_generated import QuantizationParametersT, TensorType

    ranges: dict[Any, tuple[float, float]] = {}
    for sample in samples:
        number = _run_sample(model, interpreter, sample)
        graph = model.subgraphs[number]
        for index in {*graph.inputs, *(each for node in graph.operators for each in node.outputs)}:
            if (tensor := graph.tensors[index]).type != TensorType.FLOAT32:
                continue
            with suppress(ValueError):  # It is empty.
                values = interpreter.get_tensor(index, number)
                values = values[np.isfinite(values)]
                low, high = ranges.get(tensor, (np.inf, -np.inf))
                ranges[tensor] = min(low, values.min()), max(high, values.max())
    if not ranges:
        raise ValueError("representative_dataset yields no sample. Yield a few typical inputs.")
    for tensor, (low, high) in ranges.items():
        tensor.quantization = tensor.quantization or QuantizationParametersT()
        tensor.quantization.min, tensor.quantization.max = [low], [high]
