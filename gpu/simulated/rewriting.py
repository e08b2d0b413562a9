"""Spells CUDA's additions to C++ in another way, in a source that has been preprocessed."""

from __future__ import annotations

import re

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
    |(?P<eigen_is_ok>\binline\ bool\ ok\(\)\ const\ \{{\s*return\ )false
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


def _line_marker_before(code: str, at: int) -> str:
    return code[code.rfind("\n# ", 0, at) + 1 : at].partition("\n")[0]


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
        elif token["eigen_is_ok"] and "TensorDeviceGpu.h" in _line_marker_before(code, start):
            # Eigen's GpuDevice says that it has failed, unless nvcc compiles it.
            new = token["eigen_is_ok"] + "true"
        elif token["end"] and is_in_signature:
            entry = f"if (!::simulated_gpu::enter_kernel{bounds}) return;"
            new = f"{{ {entry}" if token["end"] == "{" else ";"
            is_in_signature, bounds = False, "()"
        else:
            continue
        parts += [code[done:start], new]
        done = end
    return "".join([*parts, code[done:]])
