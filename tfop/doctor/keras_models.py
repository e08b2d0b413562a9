"""The op packages that a Keras model needs.

Its file holds no graph, only the names of classes and functions. So this looks for their code among
the installed sources, and for the op packages that the code belongs to or imports.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from tfop.doctor.graphs import report_ops
from tfop.doctor.installed import Installed
from tfop.doctor.keras_files import read_configs
from tfop.doctor.keras_objects import Reference, references
from tfop.doctor.report import CustomObject, Evidence, Refusal, Report
from tfop.doctor.target_python import TargetPython

_FRAMEWORKS = ("keras", "tf_keras", "tensorflow")
_MAX_SOURCES = 5000
_DEFINED = re.compile(r"(?m)^(?:class|def) (\w+)")
_OPTIMIZER = re.compile(r'"keras\.optimizers\.(\w+)"')
_EXPORTED = re.compile(r'"keras\.[\w.]*\.(\w+)"')


@cache
def _source_text(path: Path | None) -> str:
    if path is None:
        return ""
    texts = []
    for file in islice(path.rglob("*.py"), _MAX_SOURCES) if path.is_dir() else [path]:
        with suppress(OSError):
            if file.is_file():
                texts.append(file.read_text(errors="replace"))
    return "\n".join(texts)


def _letters(name: str) -> str:
    """An op and its function have the same letters."""
    return "".join(filter(str.isalnum, name.lower()))


def _top(module: str) -> str:
    return module.partition(".")[0]


class _Sources:
    def __init__(self, installed: Installed) -> None:
        self.installed = installed
        self.ops: dict[str, set[str]] = defaultdict(set)  # The keys are packages.
        for library in installed.op_libraries:
            self.ops[library.package].update(library.ops)

    def _text(self, module: str) -> str:
        return _source_text(self.installed.source_of(module))

    @cached_property
    def _keras_names(self) -> set[str]:
        """An HDF5 file does not say which module a class is from."""
        if not (text := self._text("keras") + self._text("tf_keras")):
            message = "Keras is not installed, so its own layers cannot be told from others."
            raise Refusal("toolchain", message, "Install keras, or pass --python.")
        text += self._text("tensorflow.python.keras")  # It has the layers that Keras 3 dropped.
        # Keras 2 registers its own optimizers as a user's would be.
        optimizers = (f"Custom>{name}" for name in _OPTIMIZER.findall(text))
        return {*_DEFINED.findall(text), *_EXPORTED.findall(text), *optimizers}

    def is_built_in(self, reference: Reference) -> bool:
        if reference.kind == "lambda":
            return False
        if reference.module:
            return _top(reference.module) in _FRAMEWORKS
        return reference.name in self._keras_names

    def op_with_function(self, name: str) -> str | None:
        ops = (op for each in self.ops.values() for op in sorted(each))
        return next((op for op in ops if _letters(op) == _letters(name)), None)

    def owners(self, module: str) -> list[str]:
        return [package for package in self.ops if f"{module}.".startswith(f"{package}.")]

    def imported_by(self, module: str) -> list[str]:
        """It searches the whole top-level package, as a layer may call its neighbours."""
        lines = re.findall(r"(?m)^\s*(?:from|import) (.*)", self._text(_top(module)))
        imported = {_top(module), *re.findall(r"(?<![\w.])\w+", " ".join(lines))}
        return [package for package in self.ops if _top(package) in imported]

    def with_any_name(self, names: set[str]) -> list[str]:
        def has(package: str) -> bool:
            defined = {_top(package), *_DEFINED.findall(self._text(package))}
            return bool(names & defined or letters & set(map(_letters, self.ops[package])))

        letters = set(map(_letters, names))
        return list(filter(has, self.ops))


def _trace(reference: Reference, sources: _Sources) -> CustomObject:
    kind, name, module, words = reference
    evidence: Evidence
    if module and (packages := sources.owners(module)):
        evidence = "module"
    elif module and (packages := sources.imported_by(module)):
        evidence = "import"
    else:
        names = set(words) if kind == "lambda" or module else {name.rpartition(">")[2]}
        packages, evidence = sources.with_any_name(names), "name"
    ops = {package: sorted(sources.ops[package]) for package in sorted(packages)}
    return CustomObject(kind, name, module, ops, evidence if packages else None)


def _report_stored_ops(
    found: Counter[Reference], sources: _Sources, python: TargetPython, report: Report
) -> list[Reference]:
    """Returns the functions under `tf` that neither TensorFlow nor a build record explains."""
    stored = {each: count for each, count in found.items() if each.kind in ("op", "symbol")}
    if not stored:
        return []
    tensorflow, unknown = python.tensorflow, []
    nodes: Counter[str] = Counter()
    for reference, count in stored.items():
        if reference.kind == "op":
            nodes[reference.name] += count
        elif (origin := python.origin_of(reference.name)) == "tensorflow":
            continue
        elif op := sources.op_with_function(reference.name):
            nodes[op] += count
        elif origin == "unknown":
            unknown.append(Reference("function", reference.name))
    report_ops(nodes, tensorflow, sources.installed, report)
    return unknown


def examine_model(path: Path, python: TargetPython, report: Report) -> None:
    found = Counter(references(read_configs(path, python)))
    # A program's own modules lie in the working folder.
    sources = _Sources(Installed([*python.search_path, Path.cwd()]))
    unknown = _report_stored_ops(found, sources, python, report)
    code = [each for each in found if each.kind in ("class", "function", "lambda")]
    custom = [*(each for each in code if not sources.is_built_in(each)), *unknown]
    report.custom_objects = [_trace(each, sources) for each in custom]
    for inner in (each.name for each in found if each.kind == "saved_model"):
        report.custom_objects.append(CustomObject("saved_model", inner, None, {}, None))
        report.notes.append(f"A layer loads the SavedModel {inner}. Run doctor on that too.")
    for module in sorted({each.module for each in custom if each.module and each.kind != "lambda"}):
        if not sources.installed.source_of(module):
            report.add(
                "missing_module",
                f"The model needs the module {module}, which is not installed.",
                "Install its package, or run doctor in the folder that holds it.",
            )
    if report.custom_objects:
        report.conclusion = (
            f"{report.path} holds no graph, so only the code named above decides its ops. "
            "For an exact list, run doctor on the SavedModel that `model.export` writes."
        )
    elif not report.custom_ops:
        report.conclusion = f"{report.path} has only Keras' own layers, so it needs no custom op."
