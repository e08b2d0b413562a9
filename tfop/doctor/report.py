"""What doctor found. The fields of these classes are the keys of --json."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from tfop.doctor.target_script import Kernel, ThreadPool

Evidence = Literal["module", "import", "name"]

_POOLS = {"tensorflow": "TensorFlow's pool", "own": "the library's own pool", "none": "one"}
_EVIDENCE = {
    "module": "it is part of",
    "import": "its package imports",
    "name": "by a name, it seems to use",
}


@dataclass(frozen=True)
class Problem:
    cause: str  # docs/how-to/troubleshooting.md lists them.
    message: str
    fix: str
    file: str | None = None


class Refusal(Exception):
    """A problem that ends the examination of a file."""

    def __init__(self, cause: str, message: str, fix: str) -> None:
        super().__init__(message)
        self.problem = Problem(cause, message, fix)


@dataclass
class Library:
    file: str
    abi: str = "native"
    loaded: bool = False
    version_unknown: bool = False  # It is native, and does not show what it was built for.
    ops: list[str] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    architectures: list[str] = field(default_factory=list)  # Its record names these GPUs.
    threads: ThreadPool | None = None  # Only a loaded portable library has one.

    @property
    def adds_nothing(self) -> bool:
        return self.loaded and not self.ops and not self.kernels

    def lines(self) -> list[str]:
        lines = [f"{self.file}: {self.abi}, {'loaded' if self.loaded else 'not loaded'}"]
        for op in sorted({*self.ops, *(kernel.op for kernel in self.kernels)}):
            lines.append(f"  op {op}" if op in self.ops else f"  op {op}, defined elsewhere")
            by_device: dict[str, list[str]] = {}
            for kernel in (each for each in self.kernels if each.op == op):
                types = ("|".join(names) for names in kernel.constraints.values())
                by_device.setdefault(kernel.device, []).append("/".join(types) or "any type")
            for device, kinds in sorted(by_device.items()):
                lines.append(f"    {device} kernels: {', '.join(sorted(set(kinds)))}")
        if self.architectures:
            lines.append(f"  GPU architectures: {', '.join(self.architectures)}")
        if self.threads:
            pool = _POOLS.get(self.threads.pool, self.threads.pool)
            lines.append(f"  threads: {pool}, because {self.threads.reason}")
        return lines


@dataclass(frozen=True)
class CustomOp:
    name: str
    nodes: int
    kernel: str | None  # This says where the kernel is.

    def line(self) -> str:
        kernel = f"its kernel is in {self.kernel}" if self.kernel else "no kernel"
        nodes = "1 node" if self.nodes == 1 else f"{self.nodes} nodes"
        return f"op {self.name}, {nodes}: {kernel}"


@dataclass(frozen=True)
class CustomObject:
    """Code that a Keras model refers to, and that is not Keras' own."""

    kind: str
    name: str
    module: str | None
    packages: dict[str, list[str]]  # It leads to these op packages, which have these ops.
    evidence: Evidence | None

    def lines(self) -> list[str]:
        what = f"lambda in {self.name}" if self.kind == "lambda" else f"{self.kind} {self.name}"
        what += f", from {self.module}" if self.module else ""
        if not self.evidence:
            is_placed = self.module or self.kind in ("lambda", "saved_model")
            unplaced = "" if is_placed else "the file does not say where its code is, and "
            return [f"{what}: {unplaced}nothing links it to an installed op package"]
        lines = [f"{what}: {_EVIDENCE[self.evidence]} {', '.join(self.packages)}"]
        for package, ops in self.packages.items():
            has = ", ".join(ops) or "ops that no build record names"
            lines.append(f"  {package} has {has}")
        return lines


@dataclass
class Report:
    path: str | None
    tensorflow: str | None = None
    toolchain: dict[str, str] = field(default_factory=dict)
    libraries: list[Library] = field(default_factory=list)
    unregistered_ops: list[str] = field(default_factory=list)
    custom_ops: list[CustomOp] | None = None  # Only a model has these.
    custom_objects: list[CustomObject] | None = None
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    conclusion: str | None = None  # With no problem, this replaces the verdict "works".

    @property
    def ok(self) -> bool:
        return not self.problems

    def add(self, cause: str, message: str, fix: str, file: str | None = None) -> None:
        self.problems.append(Problem(cause, message, fix, file))

    @contextmanager
    def about(self, file: str) -> Iterator[None]:
        """A refusal in the block becomes a problem of that file, and the examination goes on."""
        try:
            yield
        except Refusal as refusal:
            self.problems.append(replace(refusal.problem, file=file))

    def as_json(self) -> str:
        return json.dumps({"ok": self.ok, **asdict(self), "conclusion": self._verdict()}, indent=2)

    def as_text(self) -> str:
        lines = [f"{name:<12}{value}" for name, value in self.toolchain.items()]
        lines += [line for library in self.libraries for line in library.lines()]
        lines += [op.line() for op in self.custom_ops or []]
        lines += [line for each in self.custom_objects or [] for line in each.lines()]
        lines += [f"note: {note}" for note in self.notes]
        for problem in self.problems:
            where = f"{problem.file}: " if problem.file else ""
            message = textwrap.indent(problem.message, "  ").lstrip()
            lines += [f"problem ({problem.cause}): {where}{message}", f"  fix: {problem.fix}"]
        lines.append(self._verdict())
        # Names come from the examined file, and must not steer the terminal.
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", "\n".join(lines))

    def _verdict(self) -> str:
        if self.path is None:
            return "The toolchain is ready." if self.ok else "The toolchain is not ready."
        against = f" with TensorFlow {self.tensorflow}" if self.tensorflow else ""
        if not self.libraries and [each.cause for each in self.problems] == ["no_ops"]:
            return f"There is nothing to check in {self.path}."
        if not self.ok:
            return f"{self.path} does not work{against}."
        if self.conclusion:
            return self.conclusion
        if all(library.loaded for library in self.libraries):
            is_sure = not any(library.version_unknown for library in self.libraries)
            return f"{self.path} {'works' if is_sure else 'loads'}{against}."
        return f"Reading {self.path} shows no reason why it would not work{against}."
