"""The ops that a SavedModel or a frozen graph needs."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tfop.doctor.file_checks import check_is_plain_file
from tfop.doctor.installed import Installed
from tfop.doctor.report import CustomOp, Refusal, Report
from tfop.doctor.target_python import NoAnswer, TargetPython
from tfop.doctor.target_script import TensorFlow

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_SUFFIXES = (".pb", ".pbtxt", ".meta", ".graphdef")


def graph_file(path: Path) -> Path | None:
    """Returns the graph of the SavedModel at `path`, or `path` itself if it is named as a graph."""
    if path.suffix.lower() in _SUFFIXES and not path.is_dir():
        return path
    return next(filter(Path.exists, (path / name for name in _SAVED_MODEL_FILES)), None)


def nodes_of(graph: Path, python: TargetPython) -> dict[str, int]:
    """Counts the nodes of each op."""
    check_is_plain_file(graph)
    _ = python.tensorflow  # That imports it.
    try:
        nodes = python.graph_nodes(graph)
    except NoAnswer as error:
        message = f"{graph.name} is truncated or damaged, or is no TensorFlow graph"
        fix = "Copy or save the model again."
        raise Refusal("truncated", f"{message} ({error.reason}).", fix) from None
    if nodes is None:
        message = f"{graph.name} is a text graph that would take minutes to read."
        raise Refusal("too_large", message, "Save it as a binary .pb file.")
    return nodes


def examine_graph(graph: Path, python: TargetPython, report: Report) -> None:
    report_ops(nodes_of(graph, python), python.tensorflow, python.installed, report)


def report_ops(
    nodes: Mapping[str, int], tensorflow: TensorFlow, installed: Installed, report: Report
) -> None:
    """`nodes` counts a model's nodes of each op."""
    report.tensorflow, report.custom_ops = tensorflow.version, []
    for op in sorted(nodes.keys() - tensorflow.built_in_ops):
        provider = installed.provider_of(op)
        kernel = str(provider) if provider else None
        if op in tensorflow.registered_ops:
            report.custom_ops.append(CustomOp(op, nodes[op], kernel or "a module that you import"))
            continue
        report.custom_ops.append(CustomOp(op, nodes[op], kernel))
        report.unregistered_ops.append(op)
        fix = (
            "Install and import the package that defines it. If the op is TensorFlow's own, "
            "use the version that saved the model."
        )
        if provider:
            package = provider.package
            fix = f"Import {package} before you load it. To check, add --import {package}."
            if not provider.is_certain:
                fix = f"A library of {package} mentions it, but has no build record. {fix}"
        report.add("unregistered_op", f"The model uses the op {op}, which is not registered.", fix)
