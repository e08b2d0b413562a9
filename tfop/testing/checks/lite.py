"""The function as a TFLite model, run with the delegates of its packages."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing.builds import Build, builds_for
from tfop.testing.case import Case, to_arrays
from tfop.testing.checks.modes import SLACK_ELSEWHERE
from tfop.testing.compare import Array
from tfop.testing.input_roles import dtype_of, to_tensor
from tfop.testing.report import Failure, Skip

_THREADS = 3
_DTYPES_THAT_IT_LACKS = {"bfloat16"}


def _convert(case: Case, fed: dict[str, int]) -> bytes:
    """`fed` has the position of each input of the model. Variables become its weights."""
    from tensorflow.lite.python.convert_phase import ConverterError

    model = tf.Module()
    model.weights = {str(at): tf.Variable(case.inputs[at]) for at in case.roles.variables}

    def call(**tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        given = {str(fed[name]): tensor for name, tensor in tensors.items()} | dict(model.weights)
        outputs = case.call(*(given[str(at)] for at in range(len(case.inputs))))
        return {f"y{number}": output for number, output in enumerate(outputs)}

    specs = {
        name: tf.TensorSpec(case.inputs[at].shape, dtype_of(case.inputs[at]), name)
        for name, at in fed.items()
    }
    function = tf.function(call, autograph=False).get_concrete_function(**specs)
    # A saved graph must hold the variables and the assets that it uses.
    model.captured = list(function.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], model)
    converter.allow_custom_ops = True
    try:
        return bytes(converter.convert())
    except ConverterError as error:
        reason = re.search(r"error: (.*)", str(error))
        raise Skip(f"TFLite cannot convert it: {reason[1] if reason else error}") from None


def _interpret(content: bytes, builds: list[Build], inputs: dict[str, Array]) -> list[Array]:
    from tensorflow.lite.python.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=content,
        experimental_delegates=[each.loader("lite").load_delegate(each.name) for each in builds],
        # XNNPACK has kernels of its own for the names of some custom ops.
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        num_threads=_THREADS,
    )
    outputs: dict[str, Any] = interpreter.get_signature_runner()(**inputs)
    return [np.asarray(outputs[f"y{number}"]) for number in range(len(outputs))]


def lite(case: Case, builds: list[Build]) -> None:
    builds = builds_for("lite", case, builds)
    ours = {op for each in builds for op in each.ops}
    if others := sorted(set(case.op_names) - ours):
        raise Skip(f"It also calls {', '.join(others)}, which is not built for TFLite.")
    if case.states:
        raise Skip("TFLite cannot hold a state.")
    if case.changes_a_variable:
        raise Skip("It changes a variable, which the converter makes a constant.")
    if lacking := _DTYPES_THAT_IT_LACKS & {x.dtype.name for x in case.inputs + case.outputs}:
        raise Skip(f"TFLite's interpreter takes no {lacking.pop()} from Python.")
    fed = {f"x{at}": at for at in range(len(case.inputs)) if at not in case.roles.variables}
    inputs = {name: to_arrays(to_tensor(case.inputs[at]))[0] for name, at in fed.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # TensorFlow's interpreter is deprecated.
        content = _convert(case, fed)
        try:
            outputs = _interpret(content, builds, inputs)
        except (RuntimeError, ValueError) as error:
            if any(op in str(error) for op in ours):
                raise Failure(f"In TFLite: {error}") from None
            raise Skip(f"TFLite cannot run another part of the function: {error}") from None
    tolerance = replace(case.tolerance, slack=SLACK_ELSEWHERE)
    tolerance.check(outputs, case.outputs, ("in TFLite", "in TensorFlow"))
