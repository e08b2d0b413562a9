"""Compiles one CUDA source for the simulated GPU. It takes the arguments of gpu/private/nvcc.py.

The source becomes C++ once its launches and its shared memory are spelt in another way. That
happens after the preprocessor, so that it reaches headers and macros too.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).with_name("include")
# The compiler then calls the functions in tfop_simulated/hooks.h. An endless loop must stay one.
_ACCESS_CHECKS = ["-fsanitize=thread,bounds,alignment", "-fno-finite-loops"]
_HOOK_SETTINGS = ["tsan-distinguish-volatile=1", "tsan-instrument-func-entry-exit=0"]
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
    |(?P<shared>(?:\bstatic\s+(?P<volatile>volatile\s+)?)?\b__shared__\b(?:\s+static\b)?)
    |(?P<kernel>\b__global__\b)
    |\b__launch_bounds__\s*(?P<bounds>\()
    |(?P<end>[{{;])""",
    re.VERBOSE,
)
_ALIGNMENT = re.compile(r"__attribute__\s*\(\(aligned\(.*\)\)\)|alignas\(.*\)")
_BRACKETED = re.compile(
    r"(?:__attribute__|alignas)?\s*\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|<[^<>()\[]*>"
)
_PUNCTUATION = re.compile(r"[(){};]")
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


def _after(last: str, code: str, at: int) -> int:
    """Skips from `at` past the first `last` that leaves no parenthesis or brace open."""
    depth = 0
    for each in _PUNCTUATION.finditer(code, at):
        depth += (each[0] in "({") - (each[0] in ")}")
        if depth == 0 and each[0] == last:
            return each.end()
    return len(code)


def _names_in(declaration: str) -> list[str]:
    """Returns the variables of a declaration, such as a and b in `Pair<int, 2> a[4], *b`."""
    declaration, removed = re.sub(r"(?m)^#.*|->|<<|[<>]=", " ", declaration), 1
    while removed:
        declaration, removed = re.subn(_BRACKETED, " ", declaration)
    return [re.findall(r"\w+", each)[-1] for each in declaration.split(",")]


def _dynamic_shared(token: re.Match[str]) -> str:
    name = token["name"]
    element = _ALIGNMENT.sub("", "".join(filter(None, token.group("qualifiers", "type"))))
    return (
        f"using tfop_{name} = {element} {token['inner']}; "
        f"auto* const {name} = (tfop_{name}*)::simulated_gpu::dynamic_shared.bytes;"
    )


def _static_shared(declaration: str) -> str:
    """One block runs at a time, so one static variable serves them all."""
    names = _names_in(declaration)
    return (
        f"static {declaration} [[maybe_unused]] static const bool tfop_{names[0]} = "
        f"::simulated_gpu::declare_shared({', '.join(names)});"
    )


def as_cpp(code: str) -> str:
    """Rewrites kernels, launches and shared memory as plain C++. Each line keeps its number."""
    parts, done, is_in_launch, is_in_signature, bounds = [], 0, False, False, "()"
    for token in _TOKENS.finditer(code):
        start, end = token.span()
        if start < done:
            continue
        if token["open"]:
            start, is_in_launch = _start_of_kernel(code, start), True
            call = f"{code[start : token.start()]}(tfop_arguments...);"
            new = f"::simulated_gpu::chevrons([=](auto... tfop_arguments) {{ {call} }}, "
        elif token["close"] and is_in_launch:
            new, is_in_launch = ")", False
        elif token["name"]:
            new = _dynamic_shared(token)
        elif token["shared"]:
            end = _after(";", code, end)
            new = _static_shared((token["volatile"] or "") + code[token.end() : end])
        elif token["kernel"]:
            # The driver knows a kernel by the address of its code, so it has only one copy.
            new, is_in_signature = "__attribute__((noinline, noipa))", True
        elif token["bounds"]:
            end = _after(")", code, token.start("bounds"))
            bounds = " ".join(re.sub(r"(?m)^#.*", "", code[token.start("bounds") : end]).split())
            new = "\n" * code.count("\n", start, end)
        elif token["end"] and is_in_signature:
            entry = f"if (!::simulated_gpu::enter_kernel{bounds}) return;"
            new = f"{{ {entry}" if token["end"] == "{" else ";"
            is_in_signature, bounds = False, "()"
        else:
            continue
        parts += [code[done:start], new]
        done = end
    return "".join([*parts, code[done:]])


def _own_flags(compiler: str) -> tuple[list[str], list[str]]:
    """Returns the flags for the preprocessor, and those for the compiler."""
    version = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    if "clang" in version:
        quiet = ["-Wno-unused-command-line-argument", "-Wno-unknown-attributes"]
        settings = [
            *_HOOK_SETTINGS,
            "tsan-instrument-atomics=0",
            "tsan-instrument-read-before-write",
        ]
        options = [word for each in settings for word in ("-mllvm", f"-{each}")]
        return quiet, [*_ACCESS_CHECKS, *quiet, *options]
    options = [f"--param={each}" for each in _HOOK_SETTINGS]
    # Without this, the preprocessor breaks a line around each macro of a system header.
    return ["-ftrack-macro-expansion=0"], [
        *_ACCESS_CHECKS,
        "-Wno-attributes",
        "-Wno-tsan",
        *options,
    ]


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
    done = subprocess.run(preprocess, stdout=subprocess.PIPE)
    if done.returncode == 0:
        code = as_cpp(done.stdout.decode("latin-1")).encode("latin-1")
        done = subprocess.run(
            [*command, *for_code, "-xc++-cpp-output", "-c", "-", "-o", args.output], input=code
        )
    if done.returncode != 0:
        sys.exit(_ADVICE.format(args.source))


if __name__ == "__main__":
    main()
