"""Examines op libraries: first by reading them, and then, if they pass, by loading them."""

from __future__ import annotations

import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tfop.doctor.elf import Elf
from tfop.doctor.linking import Linking, built_for, check_architecture, uses_cpp_api
from tfop.doctor.records import choose_build, record_of, recorded_architectures, recorded_ops
from tfop.doctor.report import Library, Refusal, Report
from tfop.doctor.target_python import Crash, NoAnswer, TargetPython

_RENAME = 'Give the op a namespace, as in "Acme>MyOp", or use only one of the two.'
_LINK_WHOLE = "Link the file that registers the op, whole, and use a name that TensorFlow does not."
_MEND_LOADING = (
    "Code that runs as the library loads is at fault, or the library was built for another "
    "TensorFlow. Rebuild it against this one, and check its static initialisers."
)
_FILE_SYSTEM_SYMBOL = "TF_InitPlugin"


@dataclass(frozen=True)
class Candidate:
    """A library that may hold ops."""

    elf: Elf
    file: str  # The report calls it this.

    @property
    def has_record(self) -> bool:
        return record_of(self.elf.path) is not None

    @property
    def package(self) -> str:
        """tfop lays one out as PACKAGE/python/ops/[tf2.NN/]LIBRARY."""
        folders = [folder for folder in self.elf.path.parents if folder.match("*/python/ops")]
        return folders[0].parents[1].name if folders else Path(self.name).stem

    @property
    def name(self) -> str:
        """The builds for all versions of TensorFlow share it."""
        return self.elf.path.name.partition(".so.tf")[0]


class LibraryExaminer:
    def __init__(self, python: TargetPython, report: Report, *, read_only: bool) -> None:
        self.python, self.report, self._read_only = python, report, read_only
        self._file_of_op: dict[str, str] = {}

    def examine_delegate(self, delegate: Candidate) -> None:
        entry = Library(delegate.file, "lite")
        self.report.libraries.append(entry)
        check_architecture(delegate.elf, Path(sys.executable))
        if self._read_only:
            return
        try:
            entry.ops, entry.loaded = self.python.delegate_ops(delegate.elf.path), True
        except NoAnswer as error:
            message = f"It does not load: {error.reason}"
            raise Refusal("load_error", message, "Rebuild it here.") from None

    def examine(self, candidates: list[Candidate]) -> None:
        self.report.tensorflow = self.python.tensorflow.version
        builds = defaultdict(list)
        for each in candidates:
            builds[(each.package, each.name) if each.has_record else each.file].append(each)
        examined = [self._examine_builds(each) for each in builds.values()]
        self._judge_those_with_no_op(examined)

    def _examine_builds(self, builds: list[Candidate]) -> tuple[Candidate, Library]:
        """Of one op's builds for several versions, examines the one that its package would load."""
        chosen, refusal = builds[-1], None
        if chosen.has_record:
            by_path = {each.elf.path: each for each in builds}
            try:
                chosen = by_path[choose_build(chosen.package, [*by_path], self.python.tensorflow)]
            except Refusal as error:
                refusal = error
        if len(builds) > 1 and not refusal:
            note = f"{chosen.package} has {len(builds) - 1} builds for other versions."
            self.report.notes.append(note)
        abi = "native" if uses_cpp_api(chosen.elf) else "portable"
        entry = Library(chosen.file, abi, ops=recorded_ops(chosen.elf.path))
        entry.architectures = recorded_architectures(chosen.elf.path)
        self.report.libraries.append(entry)
        with self.report.about(chosen.file):
            if refusal:
                raise refusal
            self._examine_one(chosen, entry)
        return chosen, entry

    def _examine_one(self, candidate: Candidate, entry: Library) -> None:
        tensorflow = self.python.tensorflow
        Linking(candidate.elf, tensorflow, self.python.bindings(candidate.elf)).check()
        self._refuse_taken([op for op in entry.ops if op in tensorflow.registered_ops])
        if not self._read_only:
            self._load(candidate, entry)
        elif not entry.ops:
            note = f"{entry.file} has no build record, so only loading lists ops."
            self.report.notes.append(note)
        self._check_names(candidate, entry)
        shows_version = candidate.has_record or built_for(candidate.elf)
        entry.version_unknown = entry.abi == "native" and not (shows_version or entry.adds_nothing)

    def _refuse_taken(self, ops: list[str]) -> None:
        if ops:
            owner = " or ".join(["TensorFlow", *self.python.imports])
            message = f"It registers {', '.join(ops)}, which {owner} already defines."
            raise Refusal("name_clash", f"{message} Both would break.", _RENAME)

    def _load(self, candidate: Candidate, entry: Library) -> None:
        try:
            loaded = self.python.load(candidate.elf.path)
        except Crash as crash:
            raise Refusal("crash", f"Loading {crash.reason}", _MEND_LOADING) from None
        except NoAnswer as error:
            message = f"TensorFlow cannot load it: {error.reason}"
            if "already exists" in message or "Op with name" in message:
                raise Refusal("name_clash", message, _RENAME) from None
            fix = "Mend what the message names, and rebuild."
            raise Refusal("load_error", message, fix) from None
        entry.loaded, entry.threads = True, loaded.threads
        entry.ops, entry.kernels = loaded.ops, loaded.kernels
        self._refuse_taken(loaded.clashes)
        if loaded.variable_error:
            message, _, fix = loaded.variable_error.rpartition(". ")
            raise Refusal("variable", f"{message}.", fix)

    def _check_names(self, candidate: Candidate, entry: Library) -> None:
        for op in entry.ops:
            if (first := self._file_of_op.setdefault(op, entry.file)) != entry.file:
                raise Refusal("name_clash", f"It defines {op}, and so does {first}.", _RENAME)
        for other in self.python.installed.recorded:
            # A library outside a package may be a copy of the installed one.
            names = other.package.rpartition(".")[2], other.path.name.partition(".so")[0]
            is_same = candidate.package in names or candidate.elf.path == other.path
            if (shared := sorted({*entry.ops} & {*other.ops})) and not is_same:
                rival = f"the installed package {other.package}"
                message = f"It defines {shared[0]}, and so does {rival}."
                raise Refusal("name_clash", message, _RENAME)

    def _judge_those_with_no_op(self, examined: list[tuple[Candidate, Library]]) -> None:
        """A library with no op is at fault only if it was meant to have one."""
        report = self.report
        empty = [candidate for candidate, entry in examined if entry.adds_nothing]
        has_others = len(empty) < len(examined)
        for each in empty:
            if _FILE_SYSTEM_SYMBOL in each.elf.defined:
                report.notes.append(f"{each.file} is a file system for TensorFlow, and has no op.")
            elif has_others and not each.has_record:
                report.notes.append(f"{each.file} adds no op and no kernel, so it seems a helper.")
            else:
                message = "It loads, but adds no op and no kernel."
                report.add("no_ops", message, _LINK_WHOLE, each.file)
        if not has_others:
            report.conclusion = (
                f"{report.path} loads with TensorFlow {report.tensorflow}, and has no op."
            )
