"""What the SDK adds to the libraries of an op, as portable/BUILD has it for Bazel."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tfop.base import system
from tfop.build.compiler import Compiler
from tfop.build.sdk import Sdk

ADAPTERS = {
    "tf": ("portable/tf", "portable/python", "portable/xla", "portable/cuda"),
    "lite": ("portable/lite",),
    "jax": ("portable/jax", "portable/python", "portable/xla", "portable/cuda"),
    "torch": ("portable/torch", "portable/python", "portable/cuda"),
}
# Only tfop.load uses it. The linker drops it from other libraries.
_RENAMING = "tf/private/renaming_portable.cc"
# The stub has the name of TensorFlow's own library.
_STUB_NAMES = {
    "Linux": "libtensorflow_framework.so.2",
    "Windows": "tensorflow.dll",
    "macOS": "libtensorflow_framework.2.dylib",
}


@dataclass(frozen=True)
class Part:
    """Sources of the SDK that are compiled as one."""

    title: str
    sources: tuple[str, ...]
    is_optimised: bool = True
    copts: tuple[str, ...] = ()


TSAN_EDGES = Part("tsan_edges.cc", ("tf/private/tsan_edges.cc",), copts=("-fno-sanitize=thread",))


def sources_for(sdk: Sdk, adapter: str) -> list[str]:
    """Those of the systems come last, as windows.h defines macros with common names."""
    return sdk.sources_in("portable/private", *ADAPTERS[adapter], "portable/systems")


def parts(sdk: Sdk, adapter: str, *, has_cuda: bool) -> list[Part]:
    """Returns the runtime for one framework, in two halves that take about as long to compile.

    The half that no call of the op runs is hardly optimised. It comes last, as the linker takes
    the first copy of an inline function.
    """
    listed = sdk.portable_flags["SETUP_SOURCES"]
    if not has_cuda:
        listed = listed + sdk.portable_flags["GPU_SOURCES"]
    not_in_calls = {f"portable/{name}" for name in listed}
    sources = sources_for(sdk, adapter)
    for_calls = [source for source in sources if source not in not_in_calls]
    rest = [source for source in sources if source in not_in_calls]
    found = [Part(f"the runtime for {adapter}", tuple(for_calls))]
    if adapter == "tf" and system.NAME == "Windows":
        found.append(Part("the runtime's imports", tuple(sdk.sources_in("portable/tf/windows"))))
    return [*found, Part(f"the setup for {adapter}", (*rest, _RENAMING), is_optimised=False)]


def build_stub(compiler: Compiler) -> Path:
    """Ops link the stub in place of TensorFlow's library."""
    compiled = compiler.compile_from_sdk("the stub", ["portable/stub/stub.cc"], ["-fPIC"])
    flags = ["-Wl,-compatibility_version,0.0.0"] if system.NAME == "macOS" else []
    return compiler.link(Path(_STUB_NAMES[system.NAME]), [compiled], flags)
