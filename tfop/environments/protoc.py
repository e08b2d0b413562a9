"""The compiler of .proto files. Its C++ works only with the protobuf release that it is from."""

from __future__ import annotations

import re
from pathlib import Path

from tfop.base.errors import UserError
from tfop.environments import conda
from tfop.project import Project

# This header, in TensorFlow's folder, states the version of its protobuf.
HEADER = "include/google/protobuf/stubs/common.h"
# The Python that this release writes works with the protobuf of each supported TensorFlow.
FOR_PYTHON = "3.21.9"


def version_in(header: Path) -> str:
    if not (found := re.search(rb"#define GOOGLE_PROTOBUF_VERSION (\d+)", header.read_bytes())):
        raise UserError(f"{header} states no version of protobuf. Install TensorFlow again.")
    number = int(found[1])
    return f"{number // 1_000_000}.{number // 1000 % 1000}.{number % 1000}"


def provide(project: Project, version: str) -> Path:
    prefix = conda.install(project.downloads / f"protoc-{version}", [f"libprotobuf={version}"])
    return prefix / "bin/protoc"
