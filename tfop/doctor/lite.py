"""TFLite: which of a model's custom ops have kernels, and which ops a delegate has."""

from __future__ import annotations

import json
import mmap
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfop.base.errors import UserError
from tfop.doctor.asking import Host
from tfop.doctor.files import check_is_downloaded, check_is_plain_file
from tfop.doctor.flatbuffer import custom_ops
from tfop.doctor.installed import Installed, recorded_ops
from tfop.doctor.report import CustomOp, Refusal, Report
from tfop.project import Project
from tfop.project.ops import Workspace

# The interpreter registers these itself.
_IN_THE_RUNTIME = ("AudioSpectrogram", "Mfcc", "NumericVerify", "TFLite_Detection_PostProcess")
_LIST_OPS = """
import ctypes, itertools, json, sys
name = ctypes.CDLL(sys.argv[1]).portable_lite_op_name
name.restype = ctypes.c_char_p
print(json.dumps([op.decode() for op in itertools.takewhile(bool, map(name, itertools.count()))]))
"""


def is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".tflite" or file.read(8)[4:] == b"TFL3"


def _projects_kernels(root: Path) -> Iterator[tuple[str, str]]:
    """Built or not: a snapshot has the names."""
    workspace = Workspace(root, ignore_deps=True)
    for _, name in workspace.declared():
        with suppress(UserError, OSError):
            if not (op := workspace.find(name)).lite:
                continue
            if (root / op.snapshot).exists():
                ops = re.findall(r'(?m)^  name: "(.*)"', (root / op.snapshot).read_text())
            else:
                ops = recorded_ops(root / op.library)
            yield from ((each, f"//{op.package}:{op.delegate.name}") for each in ops)


def _built_into_tensorflow(ops: list[str], python: str) -> list[str]:
    if ops:
        with suppress(Refusal):  # There may be only a TFLite runtime.
            answer = Host(python, []).ask("describe", libraries=[], builds=[], ops=ops)
            return list(answer["taken_ops"])
    return []


def examine_model(project: Project, path: Path, python: str, report: Report) -> None:
    check_is_plain_file(path)
    check_is_downloaded(path)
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
    installed = {
        op: each for each in Installed.for_python(python).recorded[::-1] for op in each.ops
    }
    kernels |= {
        op: f"{each.package}.lite_delegate()" for op, each in installed.items() if each.has_delegate
    }
    report.custom_ops = [CustomOp(op, nodes, kernels.get(op)) for op, nodes in sorted(ops.items())]
    has = "a kernel for each custom op" if ops else "no custom op"
    report.conclusion = f"{report.path} has {has}."
    missing = [each.name for each in report.custom_ops if not each.kernel]
    if len(missing) < len(ops):
        report.notes.append(
            "Kernels are matched by name. The interpreter checks dtypes and shapes."
        )
    built_in = _built_into_tensorflow(missing, python)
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


def ops_of_delegate(path: Path, python: str) -> list[str]:
    """Loads it, in another process."""
    try:
        done = subprocess.run(
            [python, "-c", _LIST_OPS, path], capture_output=True, errors="replace", timeout=60
        )
        return list(json.loads(done.stdout.splitlines()[-1]))
    except (subprocess.TimeoutExpired, IndexError, ValueError) as error:
        hung = isinstance(error, subprocess.TimeoutExpired)
        reason = "it hangs" if hung else (done.stderr.splitlines() or ["it crashes"])[-1]
        raise Refusal("load_error", f"It does not load: {reason}", "Rebuild it here.") from None
