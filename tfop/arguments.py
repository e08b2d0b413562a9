"""The commands, their options and their help."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import NoReturn

from tfop import __version__
from tfop.base.spelling import suggestion
from tfop.build.debugging import CONFIGS

_CONFIGURE_VARIABLES = """environment variables:
  PYTHON_BIN_PATH               the Python whose TensorFlow to build against
                                (default: the active one if it has TensorFlow, else .venv's)
  TF_NEED_CUDA                  1 builds the CUDA kernels
  CUDA_TOOLKIT_PATH             the folder that holds bin/nvcc (default: find or install one)
  TF_CUDA_COMPUTE_CAPABILITIES  GPU architectures, such as 7.5,8.0 or sm_80,compute_90

A variable that you set is saved, and holds until you set it again or pass --reset.
"""
_RELEASE_VARIABLES = """environment variables:
  TF_VERSIONS       minor versions, such as "2.22 nightly" (default: those in pyproject.toml)
  TF_NEED_CUDA      1 builds the CUDA kernels (default: as configured)
  PLATFORMS         such as "linux-x86_64 windows-x86_64" (default: those in pyproject.toml)
"""
_CONTAINER_VARIABLES = f"""{_RELEASE_VARIABLES}\
  BASE_IMAGE        the image to build in (default: PyPA's manylinux_2_28)
  CONTAINER_ENGINE  docker, podman or buildah (default: the first that works)
"""
_CREATE = """A new or empty FOLDER becomes a project with no op yet. A Python project in
FOLDER is joined: it keeps its files and its build backend, and its wheel gains the ops.

examples:
  tfop create acme
  tfop create . --namespace Acme
"""
_UPGRADE = """It pins the running tool in pyproject.toml, and renews the short files that start the
tool, unless you have edited them. It changes all or nothing.
"""
_INIT = """The clone becomes the project that `create` makes. The tool's own files, its tests and
the examples move to .before-init/. The project pins the clone's commit if the remote `origin` has
it, and otherwise the tool in .before-init/.

example:
  python -m tfop init acme-ops --namespace Acme
"""
_NEW = """It writes the package NAME, with an op that squares its input, a gradient and a test,
and adds it to the wheel. Python then calls the op as NAME.NAME(x).

examples:
  tfop new my_op
  tfop new my_op --abi portable --cuda
  tfop new my_op --package acme.ops
"""
_PORT = """It prints a diff that rewrites old C++ and Python, writes or mends the BUILD files, and
lists the package in the wheel. A library that is in no project becomes one. What it cannot rewrite
safely, it reports by file and line.

With --write, it runs the library's build scripts in a copy, to learn its sources. It then builds
the wheel, loads its ops and runs their tests. It exits with 1 if an op does not load.

examples:
  tfop port old_library
  tfop port old_library --write
"""
_DOCTOR = """Loading a library runs its code. doctor does that in another process, but with your
rights. For a file that you do not trust, pass --read-only.

It exits with 1 if it finds a problem, and gives the cause and the fix.

examples:
  tfop doctor                        the toolchain
  tfop doctor artifacts/*.whl        a wheel, an op library or a package's folder
  tfop doctor model --import my_op   a SavedModel, a frozen .pb, a .keras or an .h5 file
  tfop doctor .venv                  the op packages of an environment
  tfop doctor model.tflite           a TFLite model's custom ops
"""
_BUNDLE = """It finds the libraries of the model's portable ops, in this project and among the
installed packages. FOLDER gets the model, those libraries, and a Dockerfile on TensorFlow Serving's
official image.

example:
  tfop bundle exported_model served
"""
_DEBUG = """examples:
  tfop debug my_op
  tfop debug my_op OpTest.test_squares
"""
_RUN = """A sanitizer or the simulated GPU must be there when Python starts, so a notebook needs
this.

example:
  tfop run --config=asan jupyter lab
"""
_SNAPSHOT = """A test compares each op with its snapshot, python/ops/NAME_ops.pbtxt, and fails on a
change that would break saved models. This command accepts the ops as they are now.
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if wrong := re.search(r"invalid choice: '(.*)' \(choose from (.*)\)$", message):
            message += "." + suggestion(wrong[1], re.findall(r"[\w-]+", wrong[2]))
        super().error(message)


def parser() -> argparse.ArgumentParser:
    whole = _Parser("tfop", description="Builds TensorFlow ops.")
    whole.add_argument("--version", action="version", version=f"tfop {__version__}")
    commands = whole.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, epilog: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def add_tool(command: argparse.ArgumentParser) -> None:
        explanation = "the URL or path to pin the tool to (default: where this one came from)"
        command.add_argument("--tool", metavar="SPEC", help=explanation)

    command = add("create", "make a project, or add ops to a Python project", _CREATE)
    command.add_argument("folder", metavar="FOLDER", type=Path, help="the project's folder")
    command.add_argument("--name", help="the name that pip installs (default: the folder's)")
    command.add_argument("--namespace", help="the ops' prefix (default: the name in CamelCase)")
    add_tool(command)

    command = add("upgrade", "move a project to the running tool", _UPGRADE)
    command.add_argument("--dry-run", action="store_true", help="show the diff, and change nothing")
    add_tool(command)

    command = add("init", "make a clone of tfop's repository your project", _INIT)
    command.add_argument("name", metavar="NAME", help="the name that pip installs")
    command.add_argument("--namespace", help="the ops' prefix (default: NAME in CamelCase)")
    command.add_argument("--keep-examples", action="store_true", help="keep the example ops")
    add_tool(command)

    command = add("new", "add an op, with its build file and tests", _NEW)
    command.add_argument("name", metavar="NAME", help="the op's name, in snake case")
    command.add_argument(
        "--abi",
        choices=["portable", "native"],
        help="portable (the default) serves every TensorFlow version; native has its C++ API",
    )
    command.add_argument(
        "--cuda", action="store_true", help="add a CUDA kernel; with no --abi, the op is native"
    )
    for framework, title in (("jax", "JAX"), ("torch", "PyTorch")):
        command.add_argument(
            f"--{framework}",
            action="append_const",
            const=framework,
            dest="frameworks",
            default=[],
            help=f"build a portable op for {title} too",
        )
    command.add_argument(
        "--package", help="its Python package, new or not, such as a.b (default: NAME)"
    )

    command = add("port", "bring an op library up to today's TensorFlow", _PORT)
    command.add_argument("path", metavar="PATH", type=Path, help="the library's folder, or a file")
    command.add_argument(
        "--write", action="store_true", help="apply the diff, and check the result"
    )
    command.add_argument("--no-check", action="store_true", help="build nothing after writing")
    add_tool(command)

    add("lock", "pin the newest versions of cc-packages, in cc-packages.lock")

    add("compile-commands", "write compile_commands.json, for editors")

    command = add("snapshot", "record the definitions of ops", _SNAPSHOT)
    command.add_argument(
        "ops", metavar="op", nargs="*", help="the name of a custom_op (default: all)"
    )

    command = add("doctor", "say whether an op library works, and why not", _DOCTOR)
    command.add_argument("path", metavar="PATH", nargs="?", type=Path, help="what to examine")
    command.add_argument("--read-only", action="store_true", help="run none of its code")
    command.add_argument("--json", action="store_true", help="print the report as JSON")
    command.add_argument("--python", help="the Python whose TensorFlow it must work with")
    command.add_argument(
        "--import",
        dest="imports",
        metavar="MODULE",
        action="append",
        default=[],
        help="import this first, as your program would",
    )

    command = add("bundle", "pack a SavedModel and its ops for TensorFlow Serving", _BUNDLE)
    command.add_argument("model", metavar="MODEL", type=Path, help="the SavedModel's folder")
    command.add_argument("folder", metavar="FOLDER", type=Path, help="a new folder")
    command.add_argument(
        "--library",
        dest="libraries",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="take ops from this library first",
    )
    command.add_argument("--python", help="the Python that has the ops' packages")

    add("setup", "make .venv, with TensorFlow, Bazel and the tools")

    command = add("configure", "find TensorFlow and CUDA", _CONFIGURE_VARIABLES)
    saved = command.add_mutually_exclusive_group()
    saved.add_argument("--reset", action="store_true", help="forget the saved values")
    saved.add_argument(
        "--keep", action="store_true", help="keep even a Python or a toolkit that was only found"
    )

    command = add("build", "build an op in place, without Bazel")
    command.add_argument("op", help="the name of a custom_op")
    command.add_argument("--gpu-only", action="store_true", help="only compile its CUDA sources")

    command = add("test", "run all tests with Bazel, or one op's without it")
    command.add_argument("op", nargs="?", help="the name of a custom_op")
    command.add_argument(
        "--tensorflow",
        metavar="VERSION",
        help="test with Bazel on this one, such as 2.19 or nightly, in an environment of its own",
    )
    command.add_argument("--python", help="the Python of that environment (default: 3.12)")
    command.add_argument("--config", choices=CONFIGS, help="a sanitizer, gdb or the simulated GPU")

    command = add("debug", "run an op's test in gdb, and stop in its kernel", _DEBUG)
    command.add_argument("op", help="the name of a custom_op")
    command.add_argument("tests", metavar="TEST", nargs="*", help="run only these")

    command = add("run", "start a program in which tfop.load uses a config", _RUN)
    command.add_argument("--config", choices=CONFIGS, required=True, help="how to build")
    command.add_argument("program", metavar="PROGRAM", help="what to start")
    command.add_argument("arguments", nargs=argparse.REMAINDER, help="its arguments")

    def add_folder(command: argparse.ArgumentParser) -> None:
        explanation = "where to put it (default: artifacts)"
        command.add_argument("folder", nargs="?", default="artifacts", type=Path, help=explanation)

    command = add("wheel", "build the wheel")
    add_folder(command)
    command.add_argument("--op", help="ship this custom_op alone")
    command.add_argument("--runfiles", type=Path, help=argparse.SUPPRESS)

    summary = "build and test one wheel for several TensorFlow versions"
    command = add("release", summary, _RELEASE_VARIABLES)
    add_folder(command)
    command.add_argument("--python", default="3.12", help="the Python to test in (default: 3.12)")

    summary = "run the release in a container"
    add_folder(add("docker-release", summary, _CONTAINER_VARIABLES))

    command = add("toolchain", "find or install a C++ compiler; Bazel runs this")
    kinds = ["manylinux", "aarch64", "android_arm64", "libcxx", "macos_arm64", "windows_x86_64"]
    command.add_argument("--kind", choices=[*kinds, "cuda"], default="manylinux", help="which one")
    command.add_argument("folder", type=Path, help="where to put links to it")

    command = add("triton", "find or install Triton; Bazel runs this")
    command.add_argument("folder", type=Path, help="where to put a script that starts its Python")

    command = add("checker-needs", "copy the packages that check_op needs; Bazel runs this")
    command.add_argument("folder", type=Path, help="where to put them")

    command = add("protoc", "install the compiler of .proto files; Bazel runs this")
    command.add_argument("header", type=Path, help="the header that states protobuf's version")
    command.add_argument("folder", type=Path, help="where to put a script that starts it")

    command = add("cc-packages", "install the libraries of cc-packages; Bazel runs this")
    command.add_argument("workspace", type=Path, help="the folder of pyproject.toml")
    command.add_argument("folder", type=Path, help="where to put a link to them")

    add("sdk", "copy the Starlark, the headers and the manual to .tfop/sdk")
    add("clean", "remove what was built without Bazel")
    add("demo", "install the wheel that Bazel built in a temporary folder, and run it")

    command = add("lint", "run the linters")
    command.add_argument("--fix", action="store_true", help="rewrite what they can mend")
    return whole
