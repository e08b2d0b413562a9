"""Compiles one CUDA source for the simulated GPU. It takes the arguments of gpu/private/nvcc.py.

The source becomes C++ once its launches and its shared memory are spelt in another way. That
happens after the preprocessor, so that it reaches headers and macros too.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).with_name("include")
# The compiler then calls the functions in tfop_simulated_device.h.
_ACCESS_CHECKS = ["-fsanitize=kernel-address,bounds,alignment", "-U__SANITIZE_ADDRESS__"]
_ONLY_CALLS = {"asan-instrumentation-with-call-threshold": 0, "asan-stack": 0, "asan-globals": 0}
_ADVICE = (
    "The simulated GPU compiles {} as C++. If nvcc takes it, then the error above names something "
    "that is not simulated. See docs/how-to/cuda.md."
)

_TEXT = r"""R"(?P<mark>[^(\s]*)\((?s:.*?)\)(?P=mark)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"""
_TOKENS = re.compile(
    rf"""{_TEXT}|operator\s*<<<
    |(?P<open><<<)
    |(?P<close>>>>)(?=\s*\()
    |\b(?:extern\s+(?P<qualifiers>(?:\w+\s+)*?)__shared__|__shared__\s+extern)\b
        (?P<type>[^;\[]*?)(?P<name>\w+)\s*\[\s*\](?P<inner>[^;]*);
    |(?P<shared>(?:\bstatic\s+)?\b__shared__\b(?:\s+static\b)?)""",
    re.VERBOSE,
)
_ALIGNMENT = re.compile(r"__attribute__\s*\(\(aligned\(.*\)\)\)|alignas\(.*\)")
_OPENING = {">": "<", ")": "(", "]": "["}


def _before_brackets(code: str, end: int) -> int:
    """Skips back over the brackets that close at `end`."""
    closing, at = code[end - 1], end - 1
    while at > 0 and code[at - 1] != _OPENING[closing]:
        is_nested = code[at - 1] in {closing, ")"}
        at = _before_brackets(code, at) if is_nested else at - 1
    return at - 1


def _start_of_kernel(code: str, at: int) -> int:
    """Returns the start of the expression before `at`, such as a::Kernel<T, 2> or (*kernels[i])."""
    while True:
        while code[at - 1].isspace():
            at -= 1
        if (closing := code[at - 1]) in _OPENING:
            at = _before_brackets(code, at)
            is_call = code[at - 1] == ">" or f"a{code[at - 1]}".isidentifier()
            if closing == ")" and not is_call:
                return at
            continue
        while f"a{code[at - 1]}".isidentifier():
            at -= 1
        joint = next((each for each in ("::", "->", ".") if code.endswith(each, 0, at)), "")
        at -= len(joint)
        if not joint or not re.match(r"[\w>)\]]", code[at - 1]):
            return at


def as_cpp(code: str) -> str:
    """Rewrites launches and shared memory as plain C++. Each line keeps its number."""
    parts, done, is_in_launch = [], 0, False
    for token in _TOKENS.finditer(code):
        start = token.start()
        if token["open"]:
            start, is_in_launch = _start_of_kernel(code, start), True
            call = f"{code[start : token.start()]}(tfop_arguments...);"
            new = f"::simulated_gpu::chevrons([=](auto... tfop_arguments) {{ {call} }}, "
        elif token["close"] and is_in_launch:
            new, is_in_launch = ")", False
        elif name := token["name"]:
            element = _ALIGNMENT.sub("", "".join(filter(None, token.group("qualifiers", "type"))))
            new = f"using tfop_{name} = {element} {token['inner']}; "
            new += f"auto* const {name} = (tfop_{name}*)::simulated_gpu::registers.shared;"
        elif token["shared"]:
            new = "static"  # One block runs at a time.
        else:
            continue
        parts += [code[done:start], new]
        done = token.end()
    return "".join([*parts, code[done:]])


def _own_flags(compiler: str) -> list[str]:
    version = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    settings = [f"{name}={value}" for name, value in _ONLY_CALLS.items()]
    if "clang" in version:
        quiet = "-Wno-unused-command-line-argument"
        return [
            *_ACCESS_CHECKS,
            quiet,
            *(word for each in settings for word in ("-mllvm", f"-{each}")),
        ]
    # Without this, the preprocessor breaks a line around each macro of a system header.
    return [*_ACCESS_CHECKS, "-ftrack-macro-expansion=0", *(f"--param={each}" for each in settings)]


def _for_the_preprocessor(nvcc_flags: list[str]) -> Iterator[str]:
    flags = iter(nvcc_flags)
    for flag in flags:
        if flag.startswith(("-D", "-U", "-I", "-MD", "-MF")):
            yield flag
        if flag in ("-D", "-U", "-I", "-MF"):
            yield next(flags, "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True)
    parser.add_argument("--flag", action="append", default=[])
    parser.add_argument("--nvcc-flag", action="append", default=[], help="only -D, -U and -I count")
    parser.add_argument("source")
    parser.add_argument("output")
    args = parser.parse_args()

    flags = [flag for flag in args.flag if not flag.startswith(("-nvcc_options=", "-fsanitize="))]
    command = [
        *(args.compiler, "-std=c++17", "-DGOOGLE_CUDA=1", "-fPIC"),
        # This folder comes first, so that our gpu_kernel_helper.h hides TensorFlow's.
        f"-isystem{INCLUDE}",
        *flags,
        *("-g1", f"-fdebug-prefix-map={Path.cwd()}=.", "-Wno-unknown-pragmas"),
        *_own_flags(args.compiler),
    ]
    preprocess = [*command, *_for_the_preprocessor(args.nvcc_flag), "-E", "-xc++", args.source]
    preprocess += ["-include", str(INCLUDE / "tfop_simulated_device.h")]
    done = subprocess.run(preprocess, stdout=subprocess.PIPE)
    if done.returncode == 0:
        code = as_cpp(done.stdout.decode("latin-1")).encode("latin-1")
        done = subprocess.run(
            [*command, "-xc++-cpp-output", "-c", "-", "-o", args.output], input=code
        )
    if done.returncode != 0:
        sys.exit(_ADVICE.format(args.source))


if __name__ == "__main__":
    main()
