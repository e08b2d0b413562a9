"""What the probes find out about the installed TensorFlow and the CUDA toolkit."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def _answer_in(file: Path) -> Any:
    return json.loads(os.fsdecode(file.read_bytes()))  # It holds paths, whatever the locale.


@dataclass(frozen=True)
class Identity:
    """What tells one build of TensorFlow from another. A native op's record holds it."""

    version: str
    distribution: str = "tensorflow"
    library: str = "libtensorflow"  # This names the file that ops link.
    builder: str = "pip"
    compiler: str = ""
    abi_flags: list[str] = field(default_factory=list)
    cxx_library: str = "libstdc++"


@dataclass(frozen=True)
class TensorFlow:
    """The answer of tf/private/probe.py. Its include folders are relative to `folder`."""

    identity: Identity
    python: str
    folder: Path = Path()  # The probe has laid out links to the headers and the libraries here.
    python_version: str = ""
    user_base: str | None = None  # It is set if pip installed TensorFlow with --user.
    package_dir: str = ""
    runtime: str = ""  # This names the library that has the C API.
    libraries: list[str] = field(default_factory=list)
    refusal: str = ""  # If no native op can be built against it, this says why.
    std_flag: str = "-std=c++17"
    defines: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    xla_includes: list[str] = field(default_factory=list)
    op_copts: list[str] = field(default_factory=list)
    linkopts: list[str] = field(default_factory=list)
    version_linkopts: list[str] = field(default_factory=list)
    stub_serves: bool = False  # If this is true, a native op may link the stub in its place.
    watch: list[str] = field(default_factory=list)  # The answer holds until one of these changes.

    @classmethod
    def read(cls, folder: Path) -> TensorFlow:
        answer = _answer_in(folder / "tensorflow.json")
        return cls(**{**answer, "identity": Identity(**answer["identity"])}, folder=folder)

    @property
    def uses_libcxx(self) -> bool:
        return self.identity.cxx_library == "libc++"


@dataclass(frozen=True)
class CudaToolkit:
    """The answer of gpu/private/probe.py."""

    lacks: str  # With "toolkit" or "compiler", the fields that have a default are not set.
    wanted_major: int
    watch: list[str]  # The answer holds until one of these files changes.
    version: str = ""
    fits: bool = False  # This is true if it has TensorFlow's major version.
    toolkit: str = ""  # This is its top folder.
    architectures: list[str] = field(default_factory=list)
    gencode: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # gpu/private/nvcc.py takes these.
    includes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> CudaToolkit:
        return cls(**_answer_in(folder / "cuda.json"))
