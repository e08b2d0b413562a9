"""The ops that a SavedModel or a frozen graph needs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from tfop.doctor.asking import Host
from tfop.doctor.files import check_is_downloaded, check_is_plain_file
from tfop.doctor.installed import Installed
from tfop.doctor.report import CustomOp, Refusal, Report

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_SUFFIXES = (".pb", ".pbtxt", ".meta", ".graphdef")


def graph_file(path: Path) -> Path | None:
    """That of the SavedModel at `path`, or `path` itself if it is named as a graph."""
    if path.suffix.lower() in _SUFFIXES and not path.is_dir():
        return path
    return next(filter(Path.exists, (path / name for name in _SAVED_MODEL_FILES)), None)


def examine_graph(graph: Path, host: Host, report: Report) -> None:
    check_is_plain_file(graph)
    check_is_downloaded(graph)
    answer = host.ask("graph", file=graph)
    if answer.get("is_too_large"):
        message = f"{graph.name} is a text graph that would take minutes to read."
        raise Refusal("too_large", message, "Save it as a binary .pb file.")
    if error := answer.get("error"):
        message = f"{graph.name} is truncated or damaged, or is no TensorFlow graph ({error})."
        raise Refusal("truncated", message, "Copy or save the model again.")
    report_ops(answer, host.installed(), report)


def report_ops(answer: dict[str, Any], installed: Installed, report: Report) -> None:
    """`answer` is the host's, with the nodes of each custom op, and which ops it lacks."""
    report.tensorflow, report.unregistered_ops = answer["version"], answer["unregistered"]
    report.custom_ops = []
    for op, nodes in sorted(answer["custom"].items()):
        provider, is_registered = installed.provider_of(op), op not in report.unregistered_ops
        kernel = str(provider) if provider else "a module that you import" * is_registered
        report.custom_ops.append(CustomOp(op, nodes, kernel or None))
        if is_registered:
            continue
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
