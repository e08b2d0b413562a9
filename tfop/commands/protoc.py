"""`protoc`: fills the repository of tfop/protoc.bzl."""

from __future__ import annotations

import json
import shlex
from pathlib import Path

from tfop.environments import protoc
from tfop.project import Project


def run(project: Project, header: Path, folder: Path) -> None:
    program = protoc.provide(project, protoc.version_in(header))
    # protoc finds its libraries and protobuf's own files from its real place.
    (folder / "protoc").write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n', "utf-8")
    (folder / "protoc").chmod(0o755)
    watched = [str(header), str(program)]
    (folder / "protoc.json").write_text(json.dumps({"watch": watched}, ensure_ascii=False), "utf-8")
