"""Installs the finished wheel or sdist in a new environment, and runs the ops' tests there."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import Command, run
from tfop.base.receipt import Receipt
from tfop.environments import compilers, emulators, tools
from tfop.environments.emulators import Emulator
from tfop.environments.python import Environment
from tfop.project import Project, versions
from tfop.project.contents import Contents, is_own_record, library_of
from tfop.project.ops import Workspace
from tfop.wheel.layout import Layout

_LOAD = """
import os, runpy, sys
path = next(filter(os.path.exists, (os.path.join(each, sys.argv[1]) for each in sys.path)))
for name in sys.argv[2:]:
    __import__(name)
runpy.run_path(path + ".py")["choose_library"](path)
"""


@dataclass(frozen=True)
class Result:
    tensorflow: str
    python: str
    passed: bool
    detail: str
    output: str = ""


class Trials:
    def __init__(self, project: Project, python_version: str, work: Path) -> None:
        self._project = project
        self._python_version = python_version
        self._work = work
        # It holds all that runs the tests. Each project's release workflow names this path.
        self.suite = work / "kit"
        self._test_requirements = versions.requirements(
            project.config.test_dependencies, "test-dependencies"
        )

    def _tests_of(self, record: Path) -> list[Path]:
        root = self._project.root
        pattern = "*_ops" if is_own_record(record) else record.stem.removeprefix("_")
        shared = [
            root / op.test_of(x) for op, x in Workspace(root).members() if op.record == record
        ]
        return sorted([*(root / record.parent).glob(f"{pattern}_test.py"), *shared])

    def _import_of(self, record: Path, build: Contents) -> list[str]:
        """Returns the arguments of a Python that loads an op library which has no test."""
        place = Layout(self._project, build).place(record)
        wrapper = record.with_name(f"{record.stem[1:]}.py") in build.files
        if is_own_record(record):
            return ["-c", _LOAD, str(library_of(place)), *place.parent.parts[:1]]
        parts = [*place.parent.parts, record.stem[1:]] if wrapper else place.parts[:-3]
        return ["-c", "import sys; __import__(sys.argv[1])", ".".join(parts)]

    def write_suite(self, build: Contents) -> list[str]:
        """Fills the folder of tfop/testing/installed.py. Returns the ops that have no test."""
        folder = self.suite
        shutil.rmtree(folder, ignore_errors=True)
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(self._project.sdk / "tfop", folder / "tools/tfop", ignore=ignore)
        shutil.copy(folder / "tools/tfop/testing/installed.py", folder)
        tools.copy_for_tests(folder / "tools")
        tests = dict.fromkeys(test for record in build.records() for test in self._tests_of(record))
        untested = [record for record in build.records() if not self._tests_of(record)]
        programs = {
            "tests": [str(test.relative_to(self._project.root)) for test in tests],
            "imports": [self._import_of(record, build) for record in untested],
        }
        (folder / "programs.json").write_text(json.dumps(programs))
        (folder / "requirements.txt").write_text(
            "".join(f"{each}\n" for each in self._test_requirements)
        )
        return [each.name.split(".")[0].strip("_").removesuffix("_ops") for each in untested]

    def _run_tests(self, python: Command, variables: dict[str, str], build: Contents) -> str:
        """Returns what ran."""
        untested = self.write_suite(build)
        try:
            command = [*python, self.suite / "installed.py", self._project.root]
            output = run(command, "", cwd=self.suite, env=variables, quiet=True)
        except UserError as error:
            log, _, failure = str(error).rpartition("\n")
            raise UserError(f"{failure}\n{log}") from None
        # A library in a layout of its own has its tests where pytest finds them.
        if not any(self._tests_of(each) or is_own_record(each) for each in build.records()):
            raise UserError(
                "no op has a test:\nWrite one for each op, in its python/ops/NAME_ops_test.py."
            )
        tests = sum(map(int, re.findall(r"(?m)^Ran (\d+) test", output)))
        return f"{tests} tests" + (f"; only imported {', '.join(untested)}" if untested else "")

    def _build_variables(self, python: Path) -> dict[str, str]:
        """An sdist must also build on a machine that has no compiler but the release's."""
        variables = {"PYTHON_BIN_PATH": str(python), "TF_NEED_CUDA": "0"}
        if not os.environ.get("CXX") and not shutil.which("c++"):
            gcc = compilers.manylinux(self._project)["gcc"]
            variables["CXX"] = shlex.quote(str(gcc).removesuffix("gcc") + "g++")
        return variables

    def _run_here(self, archive: Path, needed: str, version: str, build: Contents) -> str:
        environment = Environment(self._project, self._work / "trial", version)
        with environment.temporary(needed) as python:
            variables = self._build_variables(python)
            environment.install(archive, needed, *self._test_requirements, variables=variables)
            return self._run_tests([python], {"PYTHONPATH": ""}, build)

    def _run_emulated(self, wheel: Path, needed: str, emulator: Emulator, build: Contents) -> str:
        with tempfile.TemporaryDirectory(dir=self._work) as site:
            emulator.install(self._project, Path(site), wheel, needed, *self._test_requirements)
            return self._run_tests(emulator.python, emulator.seeing(Path(site)), build)

    def run(
        self, archive: Path, tensorflow: str, build: Contents, emulator: Emulator | None = None
    ) -> Result:
        """An archive that has passed on this version, with these tests, is not tried again."""
        version = emulators.PYTHON if emulator else self._python_version
        version = versions.python_for(tensorflow, version)
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        place = f"-{emulator.name}" if emulator else ""
        how = f", emulated by {emulator.name}" if emulator else ""
        path = self._work / "passed" / f"{tensorflow}{place}{archive.suffix}.json"
        tests = [test for record in build.records() for test in self._tests_of(record)]
        digests = [hashlib.sha256(test.read_bytes()).hexdigest() for test in tests]
        receipt = Receipt(path, [checksum, version, self._test_requirements, digests])
        if receipt.holds() and tensorflow != versions.NIGHTLY:
            detail = f"in an earlier run of this file{how}"
            return Result(tensorflow, version, passed=True, detail=detail)
        needed = versions.installing(tensorflow)
        try:
            if emulator:
                detail = self._run_emulated(archive, needed, emulator, build)
            else:
                detail = self._run_here(archive, needed, version, build)
        except UserError as error:
            first_line = str(error).splitlines()[0].rstrip(":")
            return Result(tensorflow, version, passed=False, detail=first_line, output=str(error))
        receipt.write()
        return Result(tensorflow, version, passed=True, detail=detail + how)


def table(results: list[Result]) -> str:
    rows = [("TensorFlow", "Python", "Result")]
    for result in results:
        verdict = "passed" if result.passed else "FAILED"
        rows.append((result.tensorflow, result.python, f"{verdict} ({result.detail})"))
    width = max(len(row[0]) for row in rows) + 2
    return "\n".join(f"{name:<{width}}{python:<8}{verdict}" for name, python, verdict in rows)
