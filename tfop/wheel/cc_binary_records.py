"""Gives an op library that a plain cc_binary built a record and a loader, as custom_op does."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import Command, run
from tfop.project import Project, runtime
from tfop.project.contents import Contents, library_of
from tfop.project.packages import record_beside
from tfop.project.settings import Settings


def _unrecorded(contents: Contents) -> list[Path]:
    """Lists the libraries that link TensorFlow, and that Python does not import."""
    recorded = set(map(library_of, contents.records()))
    framework = contents.tensorflows[0].library.encode()
    return [
        path
        for path, source in contents.files.items()
        if path.suffix == ".so" and path not in recorded and path.name.encode() != framework
        if framework in (code := source.read_bytes()) and b"PyInit_" not in code
    ]


def with_records(project: Project, contents: Contents, python: str | Path) -> Contents:
    """`python` has the TensorFlow that the libraries were built against."""
    if not (libraries := _unrecorded(contents)):
        return contents
    folder = project.state / "records" / contents.tensorflows[0].version
    shutil.rmtree(folder, ignore_errors=True)
    tensorflow = project.tensorflow(Settings(str(python)), folder / "tf")
    files = dict(contents.files)
    for library in libraries:
        record = folder / "out" / record_beside(library)
        record.parent.mkdir(parents=True, exist_ok=True)
        script: Command = [tensorflow.python, "-ISB", project.sdk / "tf/private/record.py"]
        probed = [folder / "tf/identity.json", folder / "tf/lib" / tensorflow.runtime]
        try:
            run([*script, files[library], *probed, record, "plain", ""], "", quiet=True)
        except UserError as error:  # It may need another library to be loaded first.
            print(f"warning: {library} ships with no version check. {error}")
        if record.exists():
            files[record_beside(library)] = record
            files |= runtime.files_beside(project.sdk, library)
    return replace(contents, files=files)
