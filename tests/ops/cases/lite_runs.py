"""Runs what lite_models.py made, in whichever runtime is installed. MODELS names the folder.

With RESOLVER set to a library, the kernels run as an app's own custom ops, and not as a delegate's.
"""

import ctypes
import importlib
import importlib.util
import json
import os
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import segmentation_ops

MODULES = {
    "ai_edge_litert": "ai_edge_litert.interpreter",
    "tflite_runtime": "tflite_runtime.interpreter",
    "tensorflow": "tensorflow.lite.python.interpreter",
}
lite = importlib.import_module(MODULES[next(filter(importlib.util.find_spec, MODULES))])
MODELS = Path(os.environ["MODELS"])
CASES = json.loads((MODELS / "cases.json").read_text())
SITE = Path(segmentation_ops.__file__).parents[1]
LIBRARIES = sorted(map(str, SITE.glob("*/*_lite.so")))


def array(stored):
    return np.array(stored["values"], stored["dtype"]).reshape(stored["shape"])


def delegates():
    if resolver := os.environ.get("RESOLVER"):
        return [lite.load_delegate(resolver, dict(enumerate(LIBRARIES)))]
    others = [lite.load_delegate(path) for path in LIBRARIES if "segmentation" not in path]
    return [segmentation_ops.lite_delegate(), *others]


def invocations():
    return sum(ctypes.CDLL(path).portable_lite_invocations() for path in LIBRARIES)


def indices(interpreter):
    """Of the inputs and of the outputs, in the order of their names."""
    if interpreter.get_signature_list():
        (signature,) = interpreter._get_full_signature_list().values()
        return (
            [signature[side][n] for n in sorted(signature[side])] for side in ("inputs", "outputs")
        )
    sides = (interpreter.get_input_details(), interpreter.get_output_details())
    return ([tensor["index"] for tensor in side] for side in sides)


def run(name, **options):
    model = str(MODELS / f"{name}.tflite")
    interpreter = lite.Interpreter(model, experimental_delegates=delegates(), **options)
    inputs, outputs = indices(interpreter)
    for given, expected in CASES[name]["runs"]:
        for index, x in zip(inputs, given, strict=True):
            interpreter.resize_tensor_input(index, x["shape"])
        interpreter.allocate_tensors()
        for index, x in zip(inputs, given, strict=True):
            interpreter.set_tensor(index, array(x))
        before = invocations()
        interpreter.invoke()
        assert invocations() > before
        for index, y in zip(outputs, map(array, expected), strict=True):
            actual = interpreter.get_tensor(index)
            assert actual.shape == y.shape
            if y.dtype.kind == "f":
                np.testing.assert_allclose(actual, y, rtol=1e-5, atol=1e-5)
            else:
                assert actual.tolist() == y.tolist()


def run_or_fail_as_expected(name, **options):
    error = CASES[name]["error"]
    with pytest.raises(RuntimeError, match=error) if error else nullcontext():
        run(name, **options)


@pytest.mark.parametrize("name", CASES)
def test_alone(name):
    resolver = lite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    run_or_fail_as_expected(name, experimental_op_resolver_type=resolver, num_threads=3)


@pytest.mark.skipif("RESOLVER" in os.environ, reason="XNNPACK would take the ops that it knows.")
@pytest.mark.parametrize("name", CASES)
def test_beside_xnnpack(name):
    run_or_fail_as_expected(name)


def test_options_are_refused():
    with pytest.raises(ValueError, match="takes no options"):
        lite.load_delegate(LIBRARIES[0], {"threads": 2})
