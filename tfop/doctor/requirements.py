"""The TensorFlow that a package requires, which is often the only sign of what it was built for."""

from __future__ import annotations

import email
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tfop.doctor.report import Problem, Report

# Another TensorFlow can bring each of these about, so the right one may cure them.
_SYMPTOMS = {
    *("tensorflow_version", "cxx_library", "string_abi", "missing_framework"),
    *("cuda_misbound", "cuda_unresolved", "undefined_symbol", "load_error", "crash"),
}


def _tensorflows(metadata: Path) -> Iterator[Requirement]:
    for text in email.message_from_bytes(metadata.read_bytes()).get_all("Requires-Dist", []):
        with suppress(InvalidRequirement):
            requirement = Requirement(str(text))
            if re.fullmatch(r"tensorflow([-_](cpu|gpu))?", requirement.name.lower()):
                yield requirement


def _names_one_minor_version(requirement: Requirement, installed: str) -> bool:
    major, minor = map(int, installed.split(".")[:2])
    neighbours = (f"{major}.{minor + step}.{patch}" for step in (-1, 1) for patch in range(9))
    return "dev" not in installed and not any(map(requirement.specifier.contains, neighbours))


def check(metadata: Path, report: Report, files: set[str], shown: str | None = None) -> None:
    """Reports an unmet requirement ahead of its symptoms in `files`, the package's libraries.

    One that is met, and that admits no other version, tells what the libraries were built for.
    """
    wanted, installed = list(_tensorflows(metadata)), report.tensorflow
    if not wanted or not installed:
        return
    if any(each.specifier.contains(installed, prereleases=True) for each in wanted):
        if all(_names_one_minor_version(each, installed) for each in wanted):
            for library in report.libraries:
                library.version_unknown &= library.file not in files
        return
    symptoms = [each for each in report.problems if each.file in files and each.cause in _SYMPTOMS]
    if symptoms and all("pip install" in each.fix for each in symptoms):
        return  # The libraries themselves say which version they need.
    needed = f"{wanted[0].name}{wanted[0].specifier}"
    message = f"It requires {needed}, but {installed} is installed."
    fix = f'Find a release for this TensorFlow, or pip install "{needed}".'
    position = len(report.problems)
    if symptoms:
        message += " That may explain the problems of its libraries."
        position = report.problems.index(symptoms[0])
    report.problems.insert(position, Problem("tensorflow_version", message, fix, shown))


def _metadata_of(library: Path) -> Path | None:
    """Finds the installed distribution that lists the library among its files."""
    for site in library.parents:
        line = os.fsencode(f"\n{library.relative_to(site)},")
        with suppress(OSError):
            for record in site.glob("*.dist-info/RECORD"):
                if record.is_file() and line in b"\n" + record.read_bytes():
                    return next(filter(Path.is_file, [record.with_name("METADATA")]), None)
    return None


def check_installed(folder: Path, report: Report) -> None:
    """Checks each package that has a doubtful library. The report's files lie in `folder`."""
    doubtful = {each.file for each in report.problems if each.file and each.cause in _SYMPTOMS}
    doubtful |= {each.file for each in report.libraries if each.version_unknown}
    packages: dict[Path, set[str]] = {}
    for file in sorted(doubtful):
        if metadata := _metadata_of(folder / file):
            packages.setdefault(metadata, set()).add(file)
    for metadata, files in packages.items():
        check(metadata, report, files, metadata.parent.stem)
