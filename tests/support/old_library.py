"""Op libraries as their authors left them years ago. Each op multiplies by a number.

Their longer files lie in tests/data/old_libraries, where a suffix hides them from the linters.
"""

import re

from tests.support.checkout import DATA, Folder

_FOLDER = DATA / "old_libraries"


def text_of(name):
    return (_FOLDER / f"{name}.old").read_text(encoding="utf-8")


def _files_of(library):
    paths = (_FOLDER / library).rglob("*.old")
    names = (path.relative_to(_FOLDER / library).with_suffix("") for path in sorted(paths))
    return {str(name): text_of(f"{library}/{name}") for name in names}


def _kernel(**words):
    return text_of("kernel.cc") % words


WITH_BAZEL = _files_of("with_bazel") | {
    ".bazelrc": 'build --crosstool_top=//gone --cxxopt="-std=c++14" --copt="-DKEPT -Wall"\n',
    "configure.sh": "pip uninstall tensorflow\n",
    "tf/BUILD": "",
    "tf/tf_configure.bzl": "",
    "theirs/WORKSPACE": "",
    "tripling/__init__.py": "from tripling.wrapper import triple\n",
    "tripling/triple.cc": _kernel(header="factor.h", factor="kFactor", op="Triple"),
}
WITH_SETUP_PY = _files_of("with_setup_py") | {
    "scaling/weights.txt": "10",
    "src/halve.cc": _kernel(header="half/half.h", factor="Half()", op="Halve"),
    "src/tenfold.cc": _kernel(header="ten.h", factor="kTen", op="Tenfold"),
    "src/tenfold_test.cc": 'REGISTER_OP("OnlyForTests");\n',
    "src/ten.h": "constexpr float kTen = 10;\n",
    "include/half/half.h": "float Half();\n",
}


_LOAD = """\
import os

import tensorflow as tf

triple = tf.load_op_library(os.path.join(os.path.dirname(__file__), "triple.so")).triple"""


def _layouts():
    op = _kernel(header="factor.h", factor="Factor()", op="Triple")
    parts = {"op": op, "load": _LOAD, "factor": "inline float Factor() { return 3; }"}
    _, *words = re.split(r"(?m)^=== (\w+): (.*)\n", text_of("layouts.txt"))
    for name, module, text in zip(words[::3], words[1::3], words[2::3], strict=True):
        _, *files = re.split(r"(?m)^--- (.*)\n", text % parts)
        yield name, module, dict(zip(files[::2], files[1::2], strict=True))


LAYOUTS = {name: files for name, _, files in _layouts()}
MODULE_OF = {name: module for name, module, _ in _layouts()}


def write(folder: Folder, files):
    for name, text in files.items():
        folder.write(name, text)
    return folder
