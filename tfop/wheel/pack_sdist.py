"""Packs the checkout's sources into an sdist in FOLDER/done."""

from __future__ import annotations

import gzip
import os
import shutil
import sys
import tarfile
from pathlib import Path

from tfop.checkout import source_files, tracked_files
from tfop.errors import exit_status
from tfop.paths import ROOT
from tfop.wheel import stage, versions

# Other hidden files, such as .env, may be private.
_HIDDEN_SOURCES = (".bazel", ".ci", ".clang-format", ".dockerignore", ".gitignore")


def _is_shipped(path: Path) -> bool:
    return all(not part.startswith(".") or part.startswith(_HIDDEN_SOURCES) for part in path.parts)


def _files_to_ship() -> list[Path]:
    files = list(filter(_is_shipped, source_files()))
    tracked = tracked_files()
    if tracked is None:
        return files
    if untracked := [str(path) for path in files if path not in tracked]:
        more = f" and {len(untracked) - 5} more" if len(untracked) > 5 else ""
        print(
            f"warning: the sdist leaves out {', '.join(untracked[:5])}{more}, which git does not "
            "track. If a build needs them, `git add` them."
        )
    return [path for path in files if path in tracked]


def _repack(sdist: Path, destination: Path) -> None:
    """setuptools records the time and the user, which would make each sdist differ."""
    time = int(os.environ["SOURCE_DATE_EPOCH"])
    with (
        tarfile.open(sdist) as source,
        gzip.GzipFile(destination, "wb", mtime=time) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for member in sorted(source, key=lambda member: member.name):
            plain = tarfile.TarInfo(member.name)
            plain.type, plain.size, plain.mtime = member.type, member.size, time
            plain.mode = 0o755 if member.mode & 0o100 else 0o644
            archive.addfile(plain, source.extractfile(member))


def pack(scratch: Path) -> None:
    stage.make_reproducible()
    files = {str(path): ROOT / path for path in _files_to_ship()}
    stage.copy_files(files, scratch / "stage")
    for name, source in files.items():
        shutil.copymode(source, scratch / "stage" / name)
    sdist = stage.run_setuptools("sdist", scratch / "stage", versions.of_sdist())
    (scratch / "done").mkdir()
    _repack(sdist, scratch / "done" / sdist.name)


if __name__ == "__main__":
    sys.exit(exit_status(lambda: pack(Path(sys.argv[1]))))
