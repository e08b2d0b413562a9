"""Reads what Bazel built for //:build_pip_pkg."""

from __future__ import annotations

import json
import os
from pathlib import Path

from tfop.base.errors import UserError
from tfop.project import Project
from tfop.project.contents import Contents, Record, is_own_record, library_of, op_folder_of_record
from tfop.project.toolkits import Identity
from tfop.wheel import cc_binary_records

_NOT_SHIPPED = ("build_pip_pkg", "build_pip_pkg.sh", "tf", "external")


def of_workspace(runfiles: Path) -> Path:
    """The project's own folder, whose name depends on the workspace and on Bazel's mode."""
    return next((found.parents[1] for found in runfiles.glob("*/tf/identity.json")), runfiles)


def in_output_base(output_base: Path) -> Path:
    (built,) = output_base.glob("execroot/*/bazel-out/*-opt/bin/build_pip_pkg.runfiles")
    return of_workspace(built)


def _is_for_another(record: Path, tensorflow: Identity) -> bool:
    return Record.read(record).tensorflow not in (None, tensorflow)


def read(project: Project, runfiles: Path, python: str | Path = "") -> Contents:
    """`python` stands in for the one that the runfiles name."""
    identity = runfiles / "tf/identity.json"
    if not identity.exists():
        raise UserError("The wheel's files are not built. Run `bazel build :build_pip_pkg`.")
    tensorflow = Identity(**json.loads(identity.read_bytes()))
    files, dependencies = {}, []
    # A rule may output a whole folder, which is one link here.
    for folder, subfolders, names in os.walk(runfiles, followlinks=True):
        if Path(folder) == runfiles:
            subfolders[:] = set(subfolders).difference(_NOT_SHIPPED)
        for source in (Path(folder, name) for name in names):
            path = source.relative_to(runfiles)
            if path.parts[0].startswith("_solib_"):
                if source.name != tensorflow.library:
                    dependencies.append(source)
            elif path.parts[0] not in _NOT_SHIPPED:
                files[path] = source
    for path, source in files.items():
        is_record = op_folder_of_record(path) or (is_own_record(path) and library_of(path) in files)
        if not source.exists() or (is_record and _is_for_another(source, tensorflow)):
            raise UserError(f"{path} is out of date. Run `bazel build :build_pip_pkg`.")
    contents = Contents(files, [tensorflow], sorted(dependencies))
    return cc_binary_records.with_records(project, contents, python or runfiles / "tf/python")
