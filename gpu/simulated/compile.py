"""Compiles one CUDA source for the simulated GPU. It takes the arguments of gpu/private/nvcc.py.

The source is rewritten after the preprocessor, so that this reaches headers and macros too.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).parents[2]))

from gpu.simulated.rewriting import as_cpp

INCLUDE = Path(__file__).with_name("include")
# The compiler then calls the functions in tfop_simulated/hooks.h. An endless loop must stay one.
_FOR_CODE = ["-fsanitize=thread,bounds,alignment", "-fno-finite-loops"]
_HOOK_SETTINGS = ["tsan-distinguish-volatile=1", "tsan-instrument-func-entry-exit=0"]
# __activemask tells lanes apart by their calls, so each call must stay where it is.
_FOR_CODE.append("-fno-optimize-sibling-calls")
_FOR_GCC = ["-fno-crossjumping", "-fno-tree-tail-merge", "-Wno-attributes", "-Wno-tsan"]
_CLANG_SETTINGS = [
    *("simplifycfg-sink-common=0", "simplifycfg-hoist-common=0", "enable-tail-merge=0"),
    *("tsan-instrument-atomics=0", "tsan-instrument-read-before-write"),
]
_MISSING_HEADER = re.compile(
    r"fatal error: '?((?:thrust|cuda|cutlass|cute)/[\w./]+"
    r"|(?:cublas|cudnn|cufft|curand|cusolver|cusparse|nccl|mma|cuda_pipeline|cuda_fp8)[\w.]*)"
)
_PTX_ERROR = re.compile(
    r"error: .*(asm|constraint \d|invalid instruction)|Error: no such instruction"
)


def _own_flags(compiler: str) -> tuple[list[str], list[str]]:
    """Returns the flags for the preprocessor, and those for the compiler."""
    version = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    if "clang" in version:
        quiet = ["-Wno-unused-command-line-argument", "-Wno-unknown-attributes"]
        settings = _HOOK_SETTINGS + _CLANG_SETTINGS
        options = [word for each in settings for word in ("-mllvm", f"-{each}")]
        return quiet, _FOR_CODE + quiet + options
    options = [f"--param={each}" for each in _HOOK_SETTINGS]
    # Without this, the preprocessor breaks a line around each macro of a system header.
    return ["-ftrack-macro-expansion=0"], _FOR_CODE + _FOR_GCC + options


def _for_the_preprocessor(nvcc_flags: list[str]) -> Iterator[str]:
    flags = iter(nvcc_flags)
    for flag in flags:
        if flag.startswith(("-D", "-U", "-I", "-MD", "-MF")):
            yield flag
        if flag in ("-D", "-U", "-I", "-MF"):
            yield next(flags, "")


def _check_with_nvcc(args: argparse.Namespace) -> None:
    """Only nvcc knows what device code may call."""
    own_folder = re.compile(r"-(I|isystem).*gpu/simulated/include/?")
    flags = [f"--flag={flag}" for flag in args.flag if not own_folder.fullmatch(flag)]
    # This gives CUDA's headers the paths by which TensorFlow includes them.
    flags.append(f"--flag=-idirafter{INCLUDE}")
    flags += [f"--nvcc-flag={flag}" for flag in (*args.nvcc_flag, "-arch=sm_80", "-w")]
    script = INCLUDE.parents[1] / "private/nvcc.py"
    command = [sys.executable, "-I", str(script), "--nvcc", args.nvcc, "--compiler", args.compiler]
    if args.spare_compiler:
        command.append(f"--spare-compiler={args.spare_compiler}")
    with tempfile.TemporaryDirectory() as scratch:
        if subprocess.run([*command, *flags, "--", args.source, f"{scratch}/o"]).returncode != 0:
            sys.exit(f"nvcc refuses {args.source}, so a real GPU could not run it.")


def _left_out(preprocess: list[str], command: list[str], output: str) -> bool:
    """Writes an empty object for a portable source, whose ops then have only their CPU kernels."""
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "read")
        plain = [flag for flag in preprocess if flag != "-MD"]
        subprocess.run([*plain, "-M", "-MG", "-MF", str(listing)], capture_output=True)
        text = os.fsdecode(listing.read_bytes()) if listing.exists() else ""
    read = [
        word for word in re.findall(r"(?:\\.|\S)+", text) if Path(word.replace("\\", "")).is_file()
    ]
    if not any(word.endswith("portable/gpu.h") for word in read):
        return False
    if "-MF" in preprocess:
        rule = Path(preprocess[preprocess.index("-MF") + 1])
        rule.write_bytes(os.fsencode(f"object: {' '.join(read)}\n"))
    return subprocess.run([*command, "-xc++", "-c", os.devnull, "-o", output]).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True)
    parser.add_argument("--nvcc", help="it compiles the source too, as a check")
    parser.add_argument("--spare-compiler", help="the one to use if nvcc refuses the other")
    parser.add_argument("--flag", action="append", default=[])
    parser.add_argument("--nvcc-flag", action="append", default=[], help="only -D, -U and -I count")
    parser.add_argument("source")
    parser.add_argument("output")
    args = parser.parse_args()

    if args.nvcc:
        _check_with_nvcc(args)
    flags = [flag for flag in args.flag if not flag.startswith(("-nvcc_options=", "-fsanitize="))]
    command = [
        *(args.compiler, "-std=c++17", "-DGOOGLE_CUDA=1", "-fPIC"),
        # This folder comes first, so that our gpu_kernel_helper.h hides TensorFlow's.
        f"-isystem{INCLUDE}",
        *flags,
        *("-g1", f"-fdebug-prefix-map={Path.cwd()}=.", "-Wno-unknown-pragmas"),
    ]
    for_macros, for_code = _own_flags(args.compiler)
    preprocess = [*command, *for_macros, *_for_the_preprocessor(args.nvcc_flag), "-E", "-xc++"]
    preprocess += [args.source, "-include", str(INCLUDE / "tfop_simulated_device.h")]
    done = subprocess.run(preprocess, capture_output=True)
    messages = done.stderr
    if done.returncode == 0:
        code = as_cpp(done.stdout.decode("latin-1")).encode("latin-1")
        compiling = [*command, *for_code, "-xc++-cpp-output", "-c", "-", "-o", args.output]
        done = subprocess.run(compiling, input=code, capture_output=True)
        messages += done.stderr
    errors = messages.decode(errors="replace") if done.returncode != 0 else ""
    header = _MISSING_HEADER.search(errors)
    if (header or _PTX_ERROR.search(errors)) and _left_out(preprocess, command, args.output):
        print(
            f"warning: the simulated GPU lacks {header[1] if header else 'inline PTX'}, so "
            f"{args.source} is left out, and its ops run on the CPU.",
            file=sys.stderr,
        )
        return
    sys.stderr.buffer.write(messages)
    if done.returncode != 0:
        sys.exit(
            f"The simulated GPU compiles {args.source} as C++. If nvcc takes it, then the error "
            "above names something that is not simulated. See docs/how-to/cuda.md."
        )


if __name__ == "__main__":
    main()
