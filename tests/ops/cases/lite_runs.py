"""Runs what lite_models.py made, in whichever runtime is installed. MODELS names the folder.

With RESOLVER set to a library, the kernels run as an app's own custom ops, and not as a delegate's.
"""

import ctypes
import importlib
import importlib.util
import json
import os
import unittest
from pathlib import Path

import numpy as np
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


class LiteTest(unittest.TestCase):
    def run_case(self, name, runs, **options):
        model = str(MODELS / f"{name}.tflite")
        interpreter = lite.Interpreter(model, experimental_delegates=delegates(), **options)
        inputs, outputs = indices(interpreter)
        for given, expected in runs:
            for index, x in zip(inputs, given, strict=True):
                interpreter.resize_tensor_input(index, x["shape"])
            interpreter.allocate_tensors()
            for index, x in zip(inputs, given, strict=True):
                interpreter.set_tensor(index, array(x))
            before = invocations()
            interpreter.invoke()
            self.assertGreater(invocations(), before)
            for index, y in zip(outputs, map(array, expected), strict=True):
                actual = interpreter.get_tensor(index)
                self.assertEqual(actual.shape, y.shape)
                if y.dtype.kind == "f":
                    np.testing.assert_allclose(actual, y, rtol=1e-5, atol=1e-5)
                else:
                    self.assertEqual(actual.tolist(), y.tolist())

    def run_all(self, **options):
        for name, case in CASES.items():
            with self.subTest(name):
                if case["error"]:
                    with self.assertRaisesRegex(RuntimeError, case["error"]):
                        self.run_case(name, case["runs"], **options)
                else:
                    self.run_case(name, case["runs"], **options)

    def test_alone(self):
        resolver = lite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.run_all(experimental_op_resolver_type=resolver, num_threads=3)

    @unittest.skipIf("RESOLVER" in os.environ, "XNNPACK would take the ops that it knows")
    def test_beside_xnnpack(self):
        self.run_all()

    def test_options_are_refused(self):
        with self.assertRaisesRegex(ValueError, "takes no options"):
            lite.load_delegate(LIBRARIES[0], {"threads": 2})


unittest.main()
