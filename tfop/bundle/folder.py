"""Writes the folder of a bundle."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import write_script
from tfop.doctor import elf, linking
from tfop.project.supported import FRAMEWORK_LIBRARY
from tfop.wheel.manylinux import patchelf

# Every image has these, or gets them from the GPU's driver.
_OF_THE_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cuda)\.so.*|ld-linux.*")
_DOCKERFILE = """\
# For a GPU, build with --build-arg IMAGE=tensorflow/serving:latest-gpu.
ARG IMAGE=tensorflow/serving:latest
FROM ${IMAGE}
COPY lib /opt/ops/lib
COPY with_ops.sh /opt/ops/with_ops.sh
COPY model /models/model
# This fails if the image's C or C++ library is older than the ops need.
RUN sh /opt/ops/with_ops.sh /bin/true
ENTRYPOINT ["sh", "/opt/ops/with_ops.sh", "/usr/bin/tf_serving_entrypoint.sh"]
"""


def check_is_free(folder: Path, model: Path) -> None:
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists, and is not an empty folder. Name a new one.")
    if folder.resolve().is_relative_to(model.resolve()):
        raise UserError(f"{folder} lies in the model that is to be copied. Name another folder.")


def _needs_of(library: elf.Elf) -> Iterator[tuple[str, elf.Elf]]:
    for name in library.needed:
        if name == FRAMEWORK_LIBRARY or _OF_THE_SYSTEM.fullmatch(name):
            continue
        if not (found := linking.find_needed(name, library)):
            raise UserError(f"{library.path} needs {name}, which is missing. Reinstall it.")
        yield name, found


def _copy_libraries(libraries: list[Path], folder: Path) -> list[str]:
    """Returns the names of the copies. Two packages may have named their libraries alike."""
    folder.mkdir()
    names = [f"{n}{re.sub(r'[^A-Za-z0-9_.]', '_', x.name)}" for n, x in enumerate(libraries, 1)]
    waiting = list(zip(names, map(elf.read, libraries), strict=True))
    for name, library in waiting:
        if (copy := folder / Path(name).name).exists():
            continue
        shutil.copyfile(library.path, copy)
        # The server has TensorFlow linked in, and no library of that name.
        patchelf(copy, "--remove-needed", FRAMEWORK_LIBRARY)
        patchelf(copy, "--set-rpath", "$ORIGIN")
        waiting += _needs_of(library)
    return names


def _starter(names: list[str]) -> list[str]:
    """LD_PRELOAD cannot hold a path with a space, so it holds only names."""
    return [
        "# Runs a program with the model's ops loaded: with_ops.sh PROGRAM [ARGUMENT...]",
        'lib=$(CDPATH= cd -- "$(dirname -- "$0")/lib" && pwd) || exit',
        r'case $lib in *[:\;]*) echo "Move the bundle to a path with no : or ;" >&2; exit 1; esac',
        'export LD_LIBRARY_PATH="$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"',
        f'export LD_PRELOAD="{" ".join(names)}${{LD_PRELOAD:+ $LD_PRELOAD}}"',
        'exec "$@"',
    ]


def write(model: Path, libraries: list[Path], folder: Path) -> None:
    """The folder appears whole, or not at all."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        (partial := Path(scratch, "bundle")).mkdir()
        write_script(partial / "with_ops.sh", _starter(_copy_libraries(libraries, partial / "lib")))
        (partial / "Dockerfile").write_text(_DOCKERFILE)
        shutil.copytree(model, partial / "model/1")  # The server wants a folder for each version.
        partial.rename(folder)
