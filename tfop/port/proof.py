"""Builds the ported library's wheel, installs it aside, loads its ops and runs its tests."""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import copy_files
from tfop.base.process import QUIET_TENSORFLOW
from tfop.build import building
from tfop.environments.python import install_beside
from tfop.port.survey import Survey
from tfop.port.verdicts import Verdict, of_test, reason_in
from tfop.project import Project
from tfop.project.ops import why_bazel_is_needed
from tfop.project.settings import Settings
from tfop.project.sources import source_files
from tfop.wheel import with_bazel
from tfop.wheel.pack_wheel import build_wheel

_LOAD = """
import runpy, sys
import tensorflow as tf
path = runpy.run_path(sys.argv[1] + ".py")["choose_library"](sys.argv[1])
tf.load_op_library(path)
"""
_IMPORT = "import importlib, sys; importlib.import_module(sys.argv[1])"
_MOST_SECONDS = 900


class Proof:
    def __init__(self, project: Project, survey: Survey) -> None:
        self._project, self._survey = project, survey
        self.folder = project.state / "port"
        self.log = self.folder / "log.txt"
        self._site = self.folder / "site"

    def _run(
        self, settings: Settings, arguments: list[str], folder: Path, *paths: Path
    ) -> tuple[bool, str]:
        variables = {**os.environ, **QUIET_TENSORFLOW, "MPLBACKEND": "agg"}
        variables["PYTHONPATH"] = os.pathsep.join(map(str, [*paths, self._site]))
        try:
            done = subprocess.run(
                [settings.python, *arguments],
                cwd=folder,
                env=variables,
                input=b"continue\n" * 100,  # A test may have a breakpoint left in it.
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_MOST_SECONDS,
            )
            passed, output = done.returncode == 0, done.stdout.decode(errors="replace")
            output += (
                f"\nerror: It ended with signal {-done.returncode}." if done.returncode < 0 else ""
            )
        except subprocess.TimeoutExpired:
            passed, output = False, f"error: It did not end in {_MOST_SECONDS} seconds."
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"\n== {arguments[-1]}\n{output}")
        return passed, output

    def _build(self, settings: Settings) -> Path:
        project = self._project
        if reason := why_bazel_is_needed(project.root, cuda=settings.cuda):
            contents = with_bazel.wheel_contents(project, settings, reason)
        else:
            contents = building.wheel_contents(project, None, settings)
        return build_wheel(project, contents, self.folder)

    def _loads(self, settings: Settings) -> Iterator[Verdict]:
        shipping, library = self._survey.shipping, self._survey.library
        for target in self._survey.all_targets:
            place = shipping.place_of(target.output)
            passed, output = self._run(
                settings, ["-c", _LOAD, str(self._site / place)], self.folder
            )
            count = len(library.ops_of([*target.sources, *target.headers]))
            detail = f"loads, with {count} op{'s' * (count != 1)}" if passed else reason_in(output)
            yield Verdict(str(place), passed, detail)
        for load in self._survey.unserved:
            detail = f"Nothing builds {' or '.join(load.names) or 'what it loads'}."
            yield Verdict(str(load.module), False, detail)
        for name in sorted(map(shipping.name_of, self._survey.loaders)):
            passed, output = self._run(settings, ["-c", _IMPORT, name], self.folder)
            yield Verdict(f"import {name}", passed, "works" if passed else reason_in(output))

    def _copy_for_tests(self, copy: Path) -> list[Path]:
        """Copies the project with the wheel's files for its own. Returns where imports start."""
        root, shipping, survey = self._project.root, self._survey.shipping, self._survey
        shipped = {*survey.shipped, *(each.output for each in survey.all_targets)}
        files = {x: root / x for x in source_files(root) if (root / x).is_file()}
        copy_files({x: files[x] for x in files if x not in shipped or "test" in str(x)}, copy)
        # Each place where imports start gets its part of the wheel, and the bundled libraries.
        tops = defaultdict(set)
        for path in shipped:
            place = shipping.place_of(path)
            tops[(copy / path).parents[len(place.parts) - 1]].add(place.parts[0])
        for start, names in tops.items():
            patterns = ["*.libs", *(f"{glob.escape(name)}*" for name in names)]
            for each in {path for pattern in patterns for path in self._site.glob(pattern)}:
                if each.is_file():
                    shutil.copy(each, start)
                else:
                    shutil.copytree(each, start / each.name, dirs_exist_ok=True)
        return sorted(tops)

    def _test(self, settings: Settings, test: Path, copy: Path, starts: list[Path]) -> Verdict:
        text, shipping = (copy / test).read_bytes(), self._survey.shipping
        has_cases, is_script = b"TestCase" in text, b"__main__" in text
        has_functions = not has_cases and re.search(rb"(?m)^ *def test", text)
        if (has_cases and not is_script) or (
            has_functions and (b"pytest" in text or not is_script)
        ):
            arguments = ["-m", "pytest", "-q", "-p", "no:tfop.pytest_plugin", str(copy / test)]
        elif shipping.top_of(test) is not None and re.search(rb"(?m)^from \.", text):
            arguments = ["-m", shipping.name_of(test)]
        else:
            arguments = [str(copy / test)]
        # It may look for its data from its own folder, or from the root.
        for folder in dict.fromkeys([copy / test.parent, copy]):
            passed, output = self._run(settings, arguments, folder, *starts, copy)
            if passed or "No such file" not in output:
                break
        return of_test(str(test), passed, output)

    def _tests(self, settings: Settings) -> Iterator[Verdict]:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, self._survey.shipping.root_package or self._project.root.name)
            starts = self._copy_for_tests(copy)
            for number, test in enumerate(tests := self._survey.tests, 1):
                print(f"      {number} of {len(tests)}: {test}", file=sys.stderr, flush=True)
                yield self._test(settings, test, copy, starts)

    def run(self) -> list[Verdict]:
        def begin(number: int, step: str) -> None:
            print(f"[{number}/4] {step}", file=sys.stderr, flush=True)

        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        results, subject = [], "The wheel"
        try:
            begin(1, "Building the wheel")
            wheel = self._build(settings := building.current_settings(self._project))
            results.append(Verdict(subject, True, f"builds{' with CUDA' * settings.cuda}"))
            begin(2, "Installing it aside")
            subject, for_tests = "Its requirements", self._project.config.test_dependencies
            for_tests = [*for_tests, "pytest"] if self._survey.tests else []
            install_beside(self._project, settings.python, self._site, wheel, *for_tests)
        except UserError as error:
            print(error, file=sys.stderr)
            self.log.write_text(f"{error}\n", encoding="utf-8")
            return [*results, Verdict(subject, False, reason_in(str(error)))]
        begin(3, "Loading its ops")
        results += self._loads(settings)
        if self._survey.tests and all(each.passed for each in results):
            begin(4, "Running its tests")
            results += self._tests(settings)
        return results
