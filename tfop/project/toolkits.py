"""What the probes find out about the installed TensorFlow and the CUDA toolkit."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Identity:
    """What tells one build of TensorFlow from another. A native op's record holds it."""

    version: str
    distribution: str = "tensorflow"
    library: str = "libtensorflow"  # The name of the file that ops link.
    builder: str = "pip"
    compiler: str = ""
    abi_flags: list[str] = field(default_factory=list)
    cxx_library: str = "libstdc++"


@dataclass(frozen=True)
class TensorFlow:
    """The answer of tf/private/probe.py. Include folders are relative to the probe's folder."""

    identity: Identity
    python: str
    python_version: str = ""
    user_base: str | None = None  # It is set if pip installed TensorFlow with --user.
    package_dir: str = ""
    runtime: str = ""  # The name of the library that has the C API.
    libraries: list[str] = field(default_factory=list)
    cuda_major: int | None = None
    refusal: str = ""  # Why no native op can be built against it, if that is so.
    std_flag: str = "-std=c++17"
    defines: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    xla_includes: list[str] = field(default_factory=list)
    op_copts: list[str] = field(default_factory=list)
    linkopts: list[str] = field(default_factory=list)
    version_linkopts: list[str] = field(default_factory=list)
    stub_serves: bool = False  # Whether a native op may link the stub in its place.
    watch: list[str] = field(default_factory=list)  # The answer holds until one of these changes.

    @classmethod
    def from_json(cls, answer: dict[str, Any]) -> TensorFlow:
        return cls(**{**answer, "identity": Identity(**answer["identity"])})

    @property
    def uses_libcxx(self) -> bool:
        return self.identity.cxx_library == "libc++"


@dataclass(frozen=True)
class CudaToolkit:
    """The answer of gpu/private/probe.py."""

    version: str
    toolkit: str  # Its folder.
    architectures: list[str]
    gencode: list[str]
    includes: list[str]
    watch: list[str]
