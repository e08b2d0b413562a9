"""Compiles one CUDA source from a C++ compiler's flags. Bazel and make both run this."""

from __future__ import annotations

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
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


def command(nvcc: str, compiler: str, source: str, output: str, flags: list[str]) -> list[str]:
    return [
        # nvcc finds the rest of the toolkit from the path that it is started by.
        os.path.realpath(nvcc),
        *("-ccbin", compiler, "-x", "cu", source, "-o", output),
        *([] if "-ptx" in flags else ["-c"]),
        # TensorFlow's headers call constexpr host functions from device code.
        "--expt-relaxed-constexpr",
        "--extended-lambda",
        # Otherwise nvcc only warns of a host function in device code, and drops the call.
        "--Werror=cross-execution-space-call",
        "-Wno-deprecated-gpu-targets",
        # CUDA's headers otherwise refuse libc++, which newer TensorFlows are built with.
        "-D_ALLOW_UNSUPPORTED_LIBCPP",
        *flags,
    ]


def takes(nvcc: str, compiler: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        trial = command(nvcc, compiler, os.devnull, f"{scratch}/trial", ["-ptx", "-std=c++17"])
        return subprocess.run(trial, capture_output=True).returncode == 0


def sees_tensorflow(flags: list[str]) -> bool:
    folders = [after for flag, after in itertools.pairwise(flags) if flag in ("-I", "-isystem")]
    header = "tensorflow/core/util/gpu_launch_config.h"
    return any(os.path.exists(os.path.join(each.replace("\\,", ","), header)) for each in folders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvcc", required=True)
    parser.add_argument("--compiler", required=True, help="the C++ compiler")
    parser.add_argument("--spare-compiler", help="the one to use if nvcc refuses that")
    parser.add_argument("--tensorflow-cuda", help="TensorFlow's major version, if nvcc has another")
    parser.add_argument("--flag", action="append", default=[], help="a flag for that compiler")
    parser.add_argument("--nvcc-flag", action="append", default=[], help="passed as it is")
    parser.add_argument("source")
    parser.add_argument("output")
    args = parser.parse_args()

    compiler, flags = args.compiler, list(nvcc_flags(["-DGOOGLE_CUDA=1", "-fPIC", *args.flag]))
    if args.tensorflow_cuda and sees_tensorflow(flags):
        sys.exit(
            f"error: {args.source} belongs to a native op, which needs CUDA "
            f"{args.tensorflow_cuda}, as TensorFlow has. With another nvcc it would misread the "
            "GPU's properties. Run `unset CUDA_TOOLKIT_PATH; TF_NEED_CUDA=1 ./configure.sh "
            "--reset`, and the tool provides the right one."
        )
    if args.spare_compiler and not takes(args.nvcc, compiler):
        # The spare one has a sysroot of its own, which lacks the machine's other libraries.
        compiler, flags = args.spare_compiler, [*flags, "-Xcompiler", "-idirafter/usr/include"]
    line = command(args.nvcc, compiler, args.source, args.output, [*flags, *args.nvcc_flag])
    os.execv(line[0], line)


if __name__ == "__main__":
    main()
