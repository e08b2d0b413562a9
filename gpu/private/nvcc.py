"""Compiles one CUDA source from a C++ compiler's flags. Bazel and make both run this."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable, Iterator

# Device code needs these too. nvcc hands any other flag to the C++ compiler alone.
SHARED_PREFIXES = ("-D", "-U", "-I", "-isystem", "-iquote", "-include")


def escape(value: str) -> str:
    """nvcc splits an option's value at commas."""
    return value.replace("\\", "\\\\").replace(",", "\\,")


def nvcc_flags(compiler_flags: Iterable[str]) -> Iterator[str]:
    standard = "c++17"
    flags = iter(compiler_flags)
    for flag in flags:
        prefix = next((prefix for prefix in SHARED_PREFIXES if flag.startswith(prefix)), None)
        if prefix:
            value = flag.removeprefix(prefix) or next(flags, "")
            yield from ("-I" if prefix == "-iquote" else prefix, escape(value))
        elif flag.startswith("-nvcc_options="):  # As in tensorflow/custom-op's BUILD files.
            option = flag.removeprefix("-nvcc_options=")
            yield "--expt-relaxed-constexpr" if option == "relaxed-constexpr" else f"--{option}"
        elif flag.startswith(("-std=", "--std=")):
            standard = flag.partition("=")[2].replace("gnu++", "c++")
        else:
            yield from ("-Xcompiler", escape(flag))
    yield f"-std={standard}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvcc", required=True)
    parser.add_argument("--compiler", required=True, help="the C++ compiler")
    parser.add_argument("--flag", action="append", default=[], help="a flag for that compiler")
    parser.add_argument("--nvcc-flag", action="append", default=[], help="passed as it is")
    parser.add_argument("source")
    parser.add_argument("output")
    args = parser.parse_args()

    # nvcc finds the rest of the toolkit from the path that it is started by.
    nvcc = os.path.realpath(args.nvcc)
    os.execv(
        nvcc,
        [
            nvcc,
            *("-ccbin", args.compiler, "-x", "cu", "-c", args.source, "-o", args.output),
            # TensorFlow's headers call constexpr host functions from device code.
            "--expt-relaxed-constexpr",
            "--extended-lambda",
            "-Wno-deprecated-gpu-targets",
            # CUDA's headers otherwise refuse libc++, which newer TensorFlows are built with.
            "-D_ALLOW_UNSUPPORTED_LIBCPP",
            *nvcc_flags(["-DGOOGLE_CUDA=1", "-fPIC", *args.flag]),
            *args.nvcc_flag,
        ],
    )


if __name__ == "__main__":
    main()
