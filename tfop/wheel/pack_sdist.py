"""Packs the checkout's sources into an sdist in FOLDER/done."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from tfop.checkout import source_files
from tfop.errors import exit_status
from tfop.paths import ROOT
from tfop.wheel import stage, versions

# Other hidden files, such as .env, may be private.
_HIDDEN_SOURCES = (".bazel", ".ci", ".clang-format", ".dockerignore", ".gitignore")


def _is_shipped(path: Path) -> bool:
    return all(not part.startswith(".") or part.startswith(_HIDDEN_SOURCES) for part in path.parts)


def pack(scratch: Path) -> None:
    stage.make_reproducible()
    files = {str(path): ROOT / path for path in source_files() if _is_shipped(path)}
    stage.copy_files(files, scratch / "stage")
    for name, source in files.items():
        shutil.copymode(source, scratch / "stage" / name)
    sdist = stage.run_setuptools("sdist", scratch / "stage", versions.any_listed())
    sdist.parent.rename(scratch / "done")


if __name__ == "__main__":
    sys.exit(exit_status(lambda: pack(Path(sys.argv[1]))))
