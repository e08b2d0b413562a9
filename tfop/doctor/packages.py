"""Finds the op libraries in a wheel, a package's folder, a project or an environment."""

from __future__ import annotations

import os
import re
import tempfile
import zipfile
from pathlib import Path

from tfop.doctor import elf, environments, linking, requirements
from tfop.doctor.file_checks import ZIP_ERRORS, check_is_plain_file, check_size, starts_with
from tfop.doctor.installed import Installed
from tfop.doctor.libraries import Candidate, LibraryExaminer
from tfop.doctor.report import Refusal

_LIBRARY = re.compile(r".*\.(so(\.\d+)*|dll|dylib)")
_DELEGATE_SYMBOL = "portable_lite_op_name"
_FRAMEWORK_BY_SYMBOL = {"portable_jax_handler": "JAX", "portable_torch_start": "PyTorch"}
_ZIP = b"PK\x03\x04"
_MAX_FILES = 100_000


def examine(path: Path, examiner: LibraryExaminer) -> None:
    if environments.is_tensorflow(path):
        fix = "Name its environment, or an op's package."
        raise Refusal("no_ops", "It is TensorFlow itself.", fix)
    if path.is_dir():
        _examine_folder(path, examiner)
    elif check_is_plain_file(path) and (path.suffix == ".whl" or starts_with(path, _ZIP)):
        _examine_wheel(path, examiner)
    else:
        _examine_library(path, examiner)
    examiner.report.notes += [
        f"{library.file} does not say which TensorFlow it was built for. A C++ op for another "
        "minor version can load and then read garbage, so run its tests."
        for library in examiner.report.libraries
        if library.version_unknown
    ]


def _examine_library(path: Path, examiner: LibraryExaminer) -> None:
    library = elf.read(path)
    if library.is_tensorflows:
        raise Refusal("no_ops", "It is TensorFlow's own library.", "Name an op's library.")
    for symbol, framework in _FRAMEWORK_BY_SYMBOL.items():
        if symbol in library.defined:
            raise Refusal(
                "no_ops",
                f"It is an op's library for {framework}, which registers nothing with TensorFlow.",
                "Name its package, or the file beside it that ends in _ops.so.",
            )
    if _DELEGATE_SYMBOL in library.defined:
        examiner.examine_delegate(Candidate(library, path.name))
    else:
        examiner.examine([Candidate(library, path.name)])
        requirements.check_installed(path.parent, examiner.report)


def _examine_wheel(wheel: Path, examiner: LibraryExaminer) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, report = Path(scratch), examiner.report
        _unpack(wheel, folder)
        _examine_files(folder, _library_files(folder), examiner)
        for metadata in folder.glob("*/METADATA"):
            requirements.check(metadata, report, {each.file for each in report.libraries})


def _unpack(wheel: Path, folder: Path) -> None:
    """Extracts libraries, their records and the wheel's metadata."""
    if not starts_with(wheel, _ZIP) and not zipfile.is_zipfile(wheel):
        raise Refusal("not_a_library", "It is not a wheel.", "Download it again.")
    wanted = re.compile(rf"{_LIBRARY.pattern}|.*_ops\.json|[^/]*\.dist-info/METADATA")
    try:
        with zipfile.ZipFile(wheel) as archive:
            members = [each for each in archive.infolist() if wanted.fullmatch(each.filename)]
            _check_holds_no_framework([each.filename for each in members])
            # zipfile extracts no more than a member claims to have.
            check_size(sum(member.file_size for member in members))
            archive.extractall(folder, members)
    except ZIP_ERRORS as error:
        message = f"It is truncated or damaged ({error})."
        raise Refusal("truncated", message, "Download or build it again.") from None


def _check_holds_no_framework(files: list[str]) -> None:
    for file in files:
        if Path(file).name.startswith("libtensorflow_framework"):
            raise linking.bundled(f"It holds {file}")


def _library_files(folder: Path) -> list[Path]:
    """Leaves out hidden folders, and a checkout's own environment."""
    found, seen = [], 0
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [
            name
            for name in subfolders
            if not (name.startswith(".") or environments.site_packages(Path(parent, name)))
        ]
        if (seen := seen + len(names) + 1) > _MAX_FILES:
            message = f"It has more than {_MAX_FILES} files."
            raise Refusal("too_large", message, "Name the folder of one package.")
        found += [Path(parent, name) for name in names if _LIBRARY.fullmatch(name)]
    return found


def _examine_folder(folder: Path, examiner: LibraryExaminer) -> None:
    """Examines its own libraries, or else those of the environment that it is or keeps."""
    if site := environments.site_packages(folder):
        return _examine_environment(site, examiner)
    report = examiner.report
    files, site = _library_files(folder), environments.site_packages_inside(folder)
    if site and not files and Installed([site]).op_libraries:
        report.notes.append(f"It has no built library of its own, so this is about {site}.")
        return _examine_environment(site, examiner)
    if site:
        report.notes.append(f"The packages in {site} are left out. Name that folder to see them.")
    _examine_files(folder, files, examiner)
    requirements.check_installed(folder, report)


def _examine_environment(site: Path, examiner: LibraryExaminer) -> None:
    python, report = examiner.python, examiner.report
    files = [library.path for library in Installed([site]).op_libraries]
    if files and site.resolve() not in map(Path.resolve, python.search_path):
        report.notes.append(f"Its libraries are held against the TensorFlow of {python.path}.")
    with report.about(site.name):
        _examine_files(site, files, examiner)
    requirements.check_installed(site, report)
    # TensorFlow's own dependencies have libraries that add file systems, and no op.
    report.problems = [problem for problem in report.problems if problem.cause != "no_ops"]
    report.libraries = [library for library in report.libraries if not library.adds_nothing]
    report.conclusion = None if report.libraries else f"No package in {site} has custom ops."


def _in_natural_order(path: Path) -> list[str]:
    """With this key, the builds for tf2.9 come before those for tf2.16."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(9), part) for part in path.parts]


def _examine_files(folder: Path, files: list[Path], examiner: LibraryExaminer) -> None:
    names = [str(path.relative_to(folder)) for path in sorted(files, key=_in_natural_order)]
    _check_holds_no_framework(names)
    candidates, report = [], examiner.report
    for name in names:
        with report.about(name):
            library = elf.read(folder / name)
            is_extension = any(symbol.startswith("PyInit_") for symbol in library.defined)
            if _DELEGATE_SYMBOL in library.defined:
                examiner.examine_delegate(Candidate(library, name))
            elif linking.uses_tensorflow(library) and not is_extension:
                candidates.append(Candidate(library, name))
    # What an op library links is checked with it.
    helpers = {name for each in candidates for name in each.elf.needed}
    candidates = [each for each in candidates if each.elf.path.name not in helpers]
    if candidates:
        examiner.examine(candidates)
    elif report.ok and not report.libraries:
        raise Refusal(
            "no_ops",
            "It holds no op library.",
            "Name a .whl file or a built package. Bazel leaves an op's own folder as it is, so "
            "first build the op NAME there with `make NAME_op`.",
        )
