"""Which of a TFLite model's custom ops have kernels."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfop.base.errors import UserError
from tfop.doctor.file_checks import check_is_plain_file
from tfop.doctor.flatbuffer import custom_ops
from tfop.doctor.records import recorded_ops
from tfop.doctor.report import CustomOp, Refusal, Report
from tfop.doctor.target_python import TargetPython
from tfop.project import Project
from tfop.project.ops import Workspace

# The interpreter registers these itself.
_IN_THE_RUNTIME = ("AudioSpectrogram", "Mfcc", "NumericVerify", "TFLite_Detection_PostProcess")


def is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".tflite" or file.read(8)[4:] == b"TFL3"


def _projects_kernels(root: Path) -> Iterator[tuple[str, str]]:
    """Yields each op with its delegate's label. A snapshot names the ops before any build."""
    workspace = Workspace(root, ignore_deps=True)
    for _, name in workspace.declared():
        with suppress(UserError, OSError):
            if not (op := workspace.find(name)).lite:
                continue
            ops = recorded_ops(root / op.library)
            if (root / op.snapshot).exists():
                ops += re.findall(r'(?m)^  name: "(.*)"', (root / op.snapshot).read_text())
            yield from ((each, f"//{op.package}:{op.library_for('lite').name}") for each in ops)


def _kernel_for(name: str, kernels: dict[str, str]) -> str | None:
    """A name that no op can have goes to the one with its letters, as in the delegate."""

    def letters(text: str) -> str:
        return re.sub(r"[^a-z0-9]", "", text.lower())

    if re.fullmatch(r"[A-Z]\w*(>[A-Z]\w*)*", name, re.ASCII):
        return kernels.get(name)
    ours = (op for op in kernels if op not in _IN_THE_RUNTIME)
    found = [kernels[op] for op in ours if letters(op) == letters(name)]
    return found[0] if len(found) == 1 else None


def _tensorflows_ops(python: TargetPython) -> list[str]:
    try:
        return python.tensorflow.built_in_ops
    except Refusal:  # The Python may have only a TFLite runtime.
        return []


def examine_model(project: Project, path: Path, python: TargetPython, report: Report) -> None:
    check_is_plain_file(path)
    with path.open("rb") as file:
        if file.read(8)[4:] != b"TFL3":
            raise Refusal("not_a_library", "It is not a TFLite model.", "Download it again.")
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            try:
                ops = custom_ops(data)
            except ValueError as error:
                message = f"It is truncated or damaged: {error}."
                raise Refusal("truncated", message, "Download or convert it again.") from None

    kernels = dict.fromkeys(_IN_THE_RUNTIME, "the runtime")
    kernels |= dict(_projects_kernels(project.root) if project.exists else ())
    installed = {op: each for each in python.installed.recorded[::-1] for op in each.ops}
    kernels |= {
        op: f"{each.package}.lite_delegate()" for op, each in installed.items() if each.has_delegate
    }
    report.custom_ops = [
        CustomOp(op, nodes, _kernel_for(op, kernels)) for op, nodes in sorted(ops.items())
    ]
    has = "a kernel for each custom op" if ops else "no custom op"
    report.conclusion = f"{report.path} has {has}."
    missing = [each.name for each in report.custom_ops if not each.kernel]
    if len(missing) < len(ops):
        report.notes.append(
            "Kernels are matched by name. The interpreter checks dtypes and shapes."
        )
    built_in = _tensorflows_ops(python) if missing else []
    for op in missing:
        fix = "Install its package, or write a portable op of that name with lite = True."
        if op in installed:
            fix = (
                f"{installed[op].package} has it for TensorFlow, but has no delegate. If the op is "
                "portable, build that package with lite = True."
            )
        elif re.match(r"Flex[A-Z]", op):
            fix = (
                "It is TensorFlow's own. Link the Flex delegate, or convert without SELECT_TF_OPS."
            )
        elif op in built_in:
            fix = (
                "It is TensorFlow's own, and the converter found no TFLite op for it. Give its "
                "inputs a known rank and a dtype such as float32, or convert with SELECT_TF_OPS. "
                "A custom op before it gives a rank through its partial_shape."
            )
        report.add(
            "no_lite_kernel",
            f"No kernel for {op} was found.",
            f"{fix} See docs/how-to/frameworks.md.",
        )
