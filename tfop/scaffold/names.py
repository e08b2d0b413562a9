"""Which names a project, an op and its package can have."""

from __future__ import annotations

import builtins
import json
import keyword
import re
import sys
import tempfile
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.project.config import is_namespace
from tfop.project.ops import Workspace
from tfop.project.runtime import TENSORFLOW_LOADER

_CPP_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename union unsigned using virtual void volatile wchar_t while
    xor xor_eq
"""
_USED_BY_THE_PYTHON_FILES = (
    "check_op",
    "lite_delegate",
    "load_ops",
    "np",
    "python",
    "register_gradient",
    "str",
    "tf",
)
_RESERVED = (
    *_USED_BY_THE_PYTHON_FILES,
    "artifacts",
    "dist",
    "external",
    "gpu",
    "portable",
    "tests",
)
_NEEDED_BY_WHEELS = ("keras", "numpy", "tensorflow", "tensorflow-cpu", "tf-nightly", "tfop")
_LONGEST = 48
_ASK_TENSORFLOW = """
import importlib.util, json, os, runpy, sys
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
module = sys.argv[1] and importlib.util.find_spec(sys.argv[1])
try:
    tf = runpy.run_path(sys.argv[2])["import_tensorflow"]()
except ImportError as error:
    sys.exit(str(error))
with open("answer.json", "w") as file:
    json.dump({"is_installed": bool(module), "ops": dir(tf.raw_ops)}, file)
"""


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[-_.]", name))


def python_function(op: str) -> str:
    """Returns the name that load_ops gives to the function of an op such as Acme>MyOp."""
    starts_a_word = r">|(?<=[a-z])(?=[A-Z])|(?<=\w)(?=[A-Z][a-z])"
    function = re.sub(starts_a_word, "_", op).lower()
    # TensorFlow still counts two keywords of Python 2.
    is_keyword = keyword.iskeyword(function) or function in ("exec", "print")
    return f"{function}_" if is_keyword else function


def check_spelling(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or len(name) > _LONGEST:
        raise UserError(
            f"{name!r} cannot name a Python module and an op. Use at most {_LONGEST} lower-case "
            "letters, digits and underscores, and start with a letter, as in my_op."
        )
    op = camel_case(name)
    reasons = {
        "is a Python keyword": any(map(keyword.iskeyword, (name, op))),
        "is a C++ keyword": name in _CPP_KEYWORDS.split(),
        f"would give {op}, which Python defines": hasattr(builtins, op),
        "is reserved by tfop": name in _RESERVED,
    }
    for reason, applies in reasons.items():
        if applies:
            raise UserError(f"{name} {reason}. Choose another name, such as my_{name}.")


def _letters(name: str) -> str:
    return name.replace("_", "").lower()


def check_distribution(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", name):
        raise UserError(
            f"{name!r} cannot name a distribution. Use letters and digits, with hyphens, dots or "
            "underscores between them, as in acme-ops."
        )
    if re.sub(r"[-_.]+", "-", name).lower() in _NEEDED_BY_WHEELS:
        raise UserError(f"Your wheel needs {name}, and would replace it. Choose another name.")


def namespace_of(name: str, given: str | None) -> str:
    namespace = camel_case(name) if given is None else given
    if not is_namespace(namespace):
        raise UserError(
            f"{namespace!r} cannot be the namespace of ops, which is made from the project's name "
            "by default. Pass one of letters and digits that starts with a capital, as in "
            "--namespace Acme."
        )
    return namespace


def check_package_spelling(package: str) -> None:
    for depth, part in enumerate(package.split(".")):
        if not (part.isascii() and part.isidentifier()):
            raise UserError(
                f"--package is {package!r}, which Python cannot import. Use letters, digits and "
                "underscores, with dots between the levels, as in acme.ops."
            )
        if keyword.iskeyword(part):
            raise UserError(f"{part} is a Python keyword. Choose another package.")
        if depth and part in ("cc", "python"):
            raise UserError(
                f"{part} is a folder that an op has for itself. Choose another package."
            )


def check_op_is_free(root: Path, name: str) -> None:
    workspace = Workspace(root)
    members = [(op.package, member) for op, member in workspace.members()]
    for folder, other in [*workspace.declared(), *members]:
        if other == name:
            raise UserError(f"{folder} has the custom_op {other} already. Choose another name.")
        if name == f"{other}_grad" or other == f"{name}_grad":
            raise UserError(
                f"{folder} has the custom_op {other} already, and an op's gradient takes its name "
                "with _grad at the end. Choose another name."
            )
        if _letters(other) == _letters(name):
            raise UserError(
                f"{folder} has the custom_op {other} already, and names that differ only in "
                "underscores can give the same op. Choose another name."
            )


def check_top_package_is_free(package: str) -> None:
    if package in sys.stdlib_module_names:
        raise UserError(f"{package} is a module of Python's own. Choose another name.")
    if package in _NEEDED_BY_WHEELS:
        raise UserError(f"{package} is a module that is installed for ops. Choose another name.")
    if package in _RESERVED:
        raise UserError(f"{package} is reserved by tfop. Choose another name.")


def check_is_free_in(python: str, name: str, package: str) -> None:
    """`package` is the new top-level package, or empty if the op joins one."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [python, "-c", _ASK_TENSORFLOW, package, str(TENSORFLOW_LOADER)]
        run(command, "", cwd=Path(scratch), quiet=True)
        answer = json.loads(Path(scratch, "answer.json").read_text())
    if answer["is_installed"]:
        raise UserError(
            f"{package} is a module that is installed in {python}, and one would hide the other. "
            "Choose another name."
        )
    for op in answer["ops"]:
        if _letters(op) == _letters(name):
            raise UserError(f"TensorFlow has an op {op}. Choose another name, such as my_{name}.")
