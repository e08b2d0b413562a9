"""The op on a GPU, against the CPU."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import tensorflow as tf

from tfop.testing import graphs, growth, simulated_gpu
from tfop.testing.case import Case, Function, naming_shapes, to_arrays
from tfop.testing.checks.empty import REFUSALS, emptied
from tfop.testing.checks.gradients import Placement, gradients_of, own_gradients
from tfop.testing.checks.kernels import has_kernel
from tfop.testing.checks.memory import check_unchanged
from tfop.testing.checks.modes import check_elsewhere, map_tensors
from tfop.testing.compare import Array
from tfop.testing.growth import GrownSample
from tfop.testing.growth.last_element import check_last_element, mixes_slices
from tfop.testing.growth.tolerance import check_alike
from tfop.testing.report import Skip

# This is enough for many blocks, and few enough for the simulated GPU.
_MOST_ELEMENTS = 1 << 16
_ADVICE = "It is right at other sizes. Check how the kernel divides its work among the blocks."


def _require_kernels(case: Case, kind: str) -> None:
    """Without a kernel for the device, TensorFlow would silently use the CPU."""
    nodes = [node for node in graphs.nodes_in(case.traced().graph) if graphs.is_custom(node.op)]
    if not nodes and kind == "GPU" and simulated_gpu.is_on():
        raise Skip("It calls only TensorFlow's own ops, which the simulated GPU cannot run.")
    for wanted in (kind, "CPU"):
        if nodes and not any(has_kernel(node, wanted) for node in nodes):
            has_others = any(graphs.kernels_of(op, wanted) for op in case.op_names)
            limit = " for these dtypes" if has_others else ""
            raise Skip(f"{', '.join(case.op_names)} has no {wanted} kernel{limit}.")


def _check_gradients(
    case: Case, grown: GrownSample, call: Function, placement: Placement, names: tuple[str, str]
) -> None:
    """The backward pass has kernels of its own, which can be wrong at other sizes too."""

    def gradients(through: Function, *tensors: tf.Tensor) -> list[Array]:
        inputs = to_arrays(tensors)
        outputs = case.run(inputs)
        with placement() if through is call else nullcontext():
            return gradients_of(through, inputs, outputs, case.roles)

    backward = Case(partial(gradients, case.call), case.inputs, None, case.tolerance)
    growth.announce(grown.inputs)
    grown = replace(grown, outputs=backward.run(grown.inputs))
    run = partial(backward.run, through=partial(gradients, call))
    names = (f"of the gradient {names[0]}", names[1])
    check_alike(
        backward, grown, run(grown.inputs), grown.outputs, backward.run, names, _ADVICE, run
    )


def _check_other_sizes(
    case: Case, call: Function, placement: Placement, names: tuple[str, str]
) -> None:
    for inputs in emptied(case.inputs):
        try:
            expected = case.run(inputs)
        except REFUSALS:
            continue
        growth.announce(inputs)
        with naming_shapes(inputs):
            case.tolerance.check(case.run(inputs, call), expected, names)
        simulated_gpu.settle()  # Nothing waits for an empty result.
    run, has_gradients = partial(case.run, through=call), own_gradients(case) is not None
    for series in growth.all_series(case):
        grown = None
        for grown in series.samples(_MOST_ELEMENTS):
            actual = run(grown.inputs)
            check_alike(case, grown, actual, grown.outputs, case.run, names, _ADVICE, run)
        if grown and mixes_slices(case, grown):
            check_last_element(case, grown, actual, grown.outputs, (run, case.run), names)
        if grown and has_gradients:
            _check_gradients(case, grown, call, placement, names)


def gpu(case: Case, device: str | None) -> str | None:
    if device is None and not tf.config.list_logical_devices("GPU"):
        raise Skip("TensorFlow sees no GPU.")
    device = device or "GPU:0"
    kind = tf.DeviceSpec.from_string(device).device_type
    _require_kernels(case, kind)
    is_simulated = kind == "GPU" and simulated_gpu.is_on()
    # With no device named, simulated_gpu.py sends the custom ops there, and nothing else.
    placement = partial(tf.device, None if is_simulated else device)

    def on_device(*inputs: tf.Tensor) -> list[tf.Tensor]:
        with placement():
            return case.call(*map_tensors(tf.identity, inputs))

    names = (f"on {device}", "on the CPU")
    try:
        check_elsewhere(case, on_device, names, placement)
        arguments = case.roles.arguments(case.inputs)
        with tf.device(device):
            resident = map_tensors(tf.identity, arguments)
        with placement():
            check_unchanged(case, resident, case.call)
        _check_other_sizes(case, on_device, placement, names)
    finally:
        simulated_gpu.settle()  # A fault that it names explains a wrong result.
    return "The GPU is simulated." if is_simulated else None
