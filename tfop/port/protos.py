"""Finds the .proto files of an op library, and replaces what an old protoc made of them."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.environments import protoc
from tfop.port.library import OldLibrary
from tfop.project import Project
from tfop.project.libraries import PROTO_SUFFIX

_IMPORT = re.compile(rb'(?m)^(\s*import\s+(?:public\s+)?")([^"]+)')


def named(library: OldLibrary, user: Path, name: str) -> Path | None:
    """Finds the .proto file that an import names, or whose C++ or Python has this name."""
    ending = "/" + re.sub(r"(\.pb\.(h|cc)|_pb2\.py)$", PROTO_SUFFIX, name).lstrip("./")
    if not ending.endswith(PROTO_SUFFIX):
        return None
    found = (
        each for each in library.protos if f"/{library.changes.root.name}/{each}".endswith(ending)
    )
    return max(found, key=lambda each: len(os.path.commonpath([each, user])), default=None)


def with_imports(library: OldLibrary, protos: Iterable[Path]) -> list[Path]:
    """Returns these and all that they import. It makes each import start at the project's root."""
    found = list(dict.fromkeys(protos))
    for proto in found:

        def from_the_root(match: re.Match[bytes], user: Path = proto) -> bytes:
            if not (other := named(library, user, os.fsdecode(match[2]))):
                return match[0]
            found.extend({other}.difference(found))
            return match[1] + os.fsencode(other)

        library.changes.write(proto, _IMPORT.sub(from_the_root, library.read(proto)))
    return found


def remove_old_cpp(library: OldLibrary, protos: Iterable[Path]) -> None:
    """It would hide the C++ that the build makes for each TensorFlow."""
    for path in (each.with_suffix(end) for each in protos for end in (".pb.cc", ".pb.h")):
        if library.changes.exists(path):
            library.back_up(path)


def write_python(library: OldLibrary) -> None:
    """Writes each NAME_pb2.py that a module imports, if it is missing or too old to import."""
    modules = b" ".join(library.read(each) for each in library.files if each.suffix == ".py")
    wanted = [each for each in library.protos if os.fsencode(f"{each.stem}_pb2") in modules]
    stale = {}
    for proto in (protos := with_imports(library, wanted)):
        module = proto.with_name(f"{proto.stem}_pb2.py")
        if b"AddSerializedFile" not in library.read(module):
            stale[proto] = module
    if not stale:
        return
    program = protoc.provide(Project(library.changes.root), protoc.FOR_PYTHON)
    with tempfile.TemporaryDirectory() as name:
        for proto in protos:
            Path(name, proto).parent.mkdir(parents=True, exist_ok=True)
            Path(name, proto).write_bytes(library.read(proto))
        for proto, module in stale.items():
            try:
                run([program, "--python_out=.", f"./{proto}"], "", cwd=Path(name), quiet=True)
            except UserError as error:  # The ops may not need it, and the proof will tell.
                print(f"warning: {module} is not written. {error}", file=sys.stderr)
            else:
                library.add(module, Path(name, str(module).replace("-", "_")).read_bytes())
