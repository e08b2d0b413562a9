"""A kernel as a BUILD file describes it, checked against its source."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton

from gpu.triton.errors import Refusal

# Each of Triton's types maps to its C++ type and its size.
SCALARS = {
    "i1": ("bool", 1),
    **{f"i{bits}": (f"int{bits}_t", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}_t", bits // 8) for bits in (8, 16, 32, 64)},
    "fp32": ("float", 4),
    "fp64": ("double", 8),
}
# C++17 has no such types, so these are only pointed at.
POINTEES = {"fp16": "Float16", "bf16": "BFloat16", "fp8e4nv": "Float8E4M3", "fp8e5": "Float8E5M2"}
POINTER_SIZE = 8
DIVISOR = 16


@dataclass(frozen=True)
class Argument:
    name: str
    index: int  # It counts all of the function's parameters.
    element: str
    is_pointer: bool
    is_const: bool  # Only a pointer can be.
    has_hint: bool

    @property
    def triton_type(self) -> str:
        if self.is_const:
            return f"*k{self.element}"
        return f"*{self.element}" if self.is_pointer else self.element

    @property
    def cpp_type(self) -> str:
        element = POINTEES.get(self.element) or SCALARS[self.element][0]
        if self.is_const:
            return f"const {element}*"
        return f"{element}*" if self.is_pointer else element

    @property
    def size(self) -> int:
        return POINTER_SIZE if self.is_pointer else SCALARS[self.element][1]


@dataclass(frozen=True)
class Kernel:
    name: str  # The generated C++ function has this name.
    function: Any
    arguments: list[Argument]
    constants: dict[str, Any]
    options: dict[str, Any]


def _require_version(tested: str) -> None:
    if ".".join(triton.__version__.split(".")[:2]) != tested:
        raise Refusal(
            f"Triton {triton.__version__} is not tested; {tested} is. A kernel's "
            "hidden arguments change between versions, and a wrong guess corrupts memory. Unset "
            "TRITON_PYTHON and TRITON_PACKAGES, or name that version in them."
        )


def _argument(name: str, index: int, written: object) -> Argument:
    pattern = rf"(?P<pointer>\*(?P<const>k)?)?(?P<element>\w+)(?P<hint>:{DIVISOR})?"
    match = re.fullmatch(pattern, str(written))
    if not match or match["element"] not in (SCALARS | POINTEES if match["pointer"] else SCALARS):
        raise Refusal(
            f"The launcher cannot pass {name} as {written!r}. Use one of {', '.join(SCALARS)}, or "
            f"* or *k before one of these or of {', '.join(POINTEES)}. :{DIVISOR} may follow."
        )
    if match["hint"] and not match["pointer"] and match["element"].startswith("fp"):
        raise Refusal(f"{name} is a float, so it cannot have :{DIVISOR}. Remove that.")
    return Argument(
        name=name,
        index=index,
        element=match["element"],
        is_pointer=bool(match["pointer"]),
        is_const=bool(match["const"]),
        has_hint=bool(match["hint"]),
    )


def _constant(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"-?[\d.]+", value):
        raise Refusal(f"The constant {name} is the string {value!r}. Remove its quotes.")
    if value.startswith("tl."):
        if not isinstance(
            dtype := getattr(triton.language, value[3:], None), triton.language.dtype
        ):
            raise Refusal(f"The constant {name} is {value}, which is no dtype, such as tl.float16.")
        return dtype
    return value


def _import(source: Path) -> Any:
    sys.path.insert(0, str(source.parent))
    spec = importlib.util.spec_from_file_location("kernel_source", source)
    assert spec and spec.loader, "Bazel admits only .py files."
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == spec.origin]
        raise Refusal(
            f"{source}{''.join(lines[-1:])} cannot be imported: {type(error).__name__}: {error}\n"
            "The build runs it with no GPU. It can import Triton, and the files in `imports`."
        ) from None
    return module


def _function(source: Path, name: str) -> Any:
    found = vars(_import(source))
    kernels = [each for each, value in found.items() if isinstance(value, triton.JITFunction)]
    if name in kernels:
        return found[name]
    if isinstance(found.get(name), triton.KernelInterface):
        raise Refusal(
            f"{name} has @triton.autotune or @triton.heuristics, which need Python at each "
            "launch. Remove that, and put the values that it chooses in constants and options."
        )
    raise Refusal(
        f"{source} has no @triton.jit function {name}. It has: {', '.join(kernels) or 'none'}."
    )


def load(source: Path, description: dict[str, Any]) -> Kernel:
    function = _function(source, description["kernel"])
    signature = description["signature"]
    constants = {name: _constant(name, value) for name, value in description["constants"].items()}
    for name in [*signature, *constants]:
        if name not in function.arg_names:
            known = ", ".join(function.arg_names)
            raise Refusal(f"{function.__name__} has no argument {name}. It has: {known}.")
    arguments = []
    for index, parameter in enumerate(function.params):
        name = parameter.name
        if name in signature:
            if parameter.is_constexpr or name in constants:
                raise Refusal(f"{name} is a constant. Give it in constants, and not in signature.")
            arguments.append(_argument(name, index, signature[name]))
        elif name not in constants:
            if not parameter.has_default:
                where = "a value in constants" if parameter.is_constexpr else "a type in signature"
                raise Refusal(f"The argument {name} of {function.__name__} needs {where}.")
            constants[name] = parameter.default
    return Kernel(
        name=description["name"],
        function=function,
        arguments=arguments,
        constants=constants,
        options=description["options"],
    )


def run_script(
    version: str, generate: Callable[[Kernel, list[str]], dict[str, str | bytes]]
) -> None:
    """The main function of a script for compile_kernel.

    Args:
      version: The minor version of Triton that the script is tested with.
      generate: Takes the kernel and the rule's arguments. Returns each output, by its suffix.
    """
    parser = argparse.ArgumentParser()
    parser.add_argument("source", type=Path)
    parser.add_argument("description", type=json.loads)
    parser.add_argument("--out", action="append", type=Path)
    parser.add_argument("arguments", nargs="*")
    args = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as cache:
        # Line information would put this checkout's path into the library.
        os.environ.update(TRITON_CACHE_DIR=cache, TRITON_DISABLE_LINE_INFO="1")
        try:
            _require_version(version)
            outputs = generate(load(args.source, args.description), args.arguments)
        except Refusal as refusal:
            sys.exit(f"error: {args.description['name']}: {refusal}")
    for out in args.out:
        content = outputs[out.suffix]
        out.write_bytes(content.encode() if isinstance(content, str) else content)
