"""A TFLite model with the segmentation ops: our kernels beside XNNPACK, against XNNPACK alone.

    python -m benchmarks.lite MODEL.tflite

XNNPACK has its own kernels for these ops since TensorFlow 2.21, so it is the reference too.
"""

from __future__ import annotations

import argparse
import ctypes
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import PROJECT
from tfop.base.errors import UserError, exit_status
from tfop.build.building import build_in_place
from tfop.testing.timing import compare

TARGET = 1.5
TOLERANCE = 1e-3
IMAGES = 30


def _interpreter(model: Path, threads: int, delegates: list[Any], xnnpack: bool = True) -> Any:
    import tensorflow as tf

    resolvers = tf.lite.experimental.OpResolverType
    resolver = resolvers.AUTO if xnnpack else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    try:
        interpreter = tf.lite.Interpreter(
            str(model),
            experimental_delegates=delegates,
            num_threads=threads,
            experimental_op_resolver_type=resolver,
        )
        interpreter.allocate_tensors()
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"{model} does not load: {error}\nName one of MediaPipe's models."
        ) from None
    return interpreter


def _output(interpreter: Any, seed: int = 0) -> Any:
    for given in interpreter.get_input_details():
        values = np.random.default_rng(seed).random(given["shape"])
        interpreter.set_tensor(given["index"], values.astype(given["dtype"]))
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def _report_agreement(model: Path, delegate: Any, xnnpack: bool) -> None:
    ours, peer = _interpreter(model, 2, [delegate], xnnpack), _interpreter(model, 2, [])
    gaps = np.array([np.abs(_output(ours, i) - _output(peer, i)).max() for i in range(IMAGES)])
    print(
        f"With {'XNNPACK' if xnnpack else 'built-in kernels'} for the rest, "
        f"{(gaps <= TOLERANCE).sum()} of {IMAGES} random images are within {TOLERANCE} of XNNPACK "
        f"alone. Largest differences: median {np.median(gaps):.1g}, worst {gaps.max():.1g}."
    )


def measure(model: Path) -> None:
    op = build_in_place(PROJECT, "segmentation_ops")
    sys.path.insert(0, str(PROJECT.root / op.package.parent))
    lite_delegate = __import__("segmentation_ops").lite_delegate
    invocations = ctypes.CDLL(str(PROJECT.root / op.library_for("lite"))).portable_lite_invocations
    invocations.restype = ctypes.c_int64

    for threads in (1, 2):
        ours, peer = (_interpreter(model, threads, each) for each in ([lite_delegate()], []))
        start = invocations()
        _output(peer)
        by_peer = invocations() - start
        _output(ours)
        if by_peer or not (calls := invocations() - start):
            raise UserError(f"{model} does not use our kernels. Name a model that has their ops.")
        result = compare(ours.invoke, peer.invoke, rounds=101, calls=3)
        print(
            f"{threads} thread{'s' * (threads > 1)}: {result.ours * 1e3:.1f} ms with our kernels "
            f"in {calls} nodes, {result.peer * 1e3:.1f} ms with XNNPACK alone: "
            f"{result.verdict(TARGET)}."
        )
    for xnnpack in (True, False):
        _report_agreement(model, lite_delegate(), xnnpack)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.lite", description=__doc__)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    sys.exit(exit_status(lambda: measure(arguments.model)))
