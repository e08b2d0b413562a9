"""The command line. A command imports its module when it runs, as some need .venv's packages."""

from __future__ import annotations

import argparse
import io
import os
import sys
from pathlib import Path

from tfop.errors import UserError, exit_status

_CONFIGURE_VARIABLES = """environment variables:
  PYTHON_BIN_PATH               the Python whose TensorFlow to build against
                                (default: the active one if it has TensorFlow, else .venv's)
  TF_NEED_CUDA                  1 builds the CUDA kernels
  CUDA_TOOLKIT_PATH             the folder that holds bin/nvcc (default: search for it)
  TF_CUDA_COMPUTE_CAPABILITIES  GPU architectures, such as 7.5,8.0 or sm_80,compute_90
"""
_RELEASE_VARIABLES = """environment variables:
  TF_VERSIONS       minor versions, such as "2.16 2.22" (default: those in pyproject.toml)
  TF_NEED_CUDA      1 builds the CUDA kernels (default: as configured)
"""
_CONTAINER_VARIABLES = f"""{_RELEASE_VARIABLES}\
  BASE_IMAGE        the image to build in (default: PyPA's manylinux_2_28)
  CONTAINER_ENGINE  docker, podman or buildah (default: the first that works)
"""


def _setup(_: argparse.Namespace) -> None:
    from tfop.bootstrap import set_up

    set_up()


def _configure(args: argparse.Namespace) -> None:
    from tfop.configure import configure

    configure(keep_saved=args.keep)


def _build(args: argparse.Namespace) -> None:
    from tfop.make import commands

    (commands.compile_cuda if args.gpu_only else commands.build_in_place)(args.op)


def _test(args: argparse.Namespace) -> None:
    from tfop.make import commands

    commands.run_test(args.op)


def _clean(_: argparse.Namespace) -> None:
    from tfop.make import commands

    commands.clean()


def _wheel(args: argparse.Namespace) -> None:
    from tfop.make import commands
    from tfop.wheel import build_wheel, runfiles

    # `bazel run` starts its program in the runfiles.
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), args.folder).absolute()
    contents = runfiles.read(args.runfiles) if args.runfiles else commands.wheel_contents(args.op)
    print(f"Wrote {build_wheel(contents, folder)}")


def _release(args: argparse.Namespace) -> None:
    from tfop.release.command import release

    release(args.folder, args.python)


def _docker_release(args: argparse.Namespace) -> None:
    from tfop.release.container import release_in_container

    release_in_container(args.folder)


def _toolchain(args: argparse.Namespace) -> None:
    from tfop.bootstrap import manylinux

    manylinux.lay_out(args.folder)


def _demo(_: argparse.Namespace) -> None:
    from tfop.demo import demo

    demo()


def _lint(args: argparse.Namespace) -> None:
    from tfop.lint import lint

    lint(fix=args.fix)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tfop", description="Builds TensorFlow ops.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: object, summary: str, epilog: str = "") -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(run=run)
        return command

    add("setup", _setup, "make .venv, with TensorFlow, Bazel and the tools")

    command = add("configure", _configure, "find TensorFlow and CUDA", _CONFIGURE_VARIABLES)
    command.add_argument(
        "--keep", action="store_true", help="keep the saved value of a variable that is not set"
    )

    command = add("build", _build, "build an op in place, without Bazel")
    command.add_argument("op", help="the name of a custom_op")
    command.add_argument("--gpu-only", action="store_true", help="only compile its CUDA sources")

    command = add("test", _test, "build an op in place and run its test, without Bazel")
    command.add_argument("op", help="the name of a custom_op")

    def add_folder(command: argparse.ArgumentParser) -> None:
        explanation = "where to put it (default: artifacts)"
        command.add_argument("folder", nargs="?", default="artifacts", type=Path, help=explanation)

    command = add("wheel", _wheel, "build the wheel")
    add_folder(command)
    command.add_argument("--op", help="ship this custom_op alone")
    command.add_argument("--runfiles", type=Path, help=argparse.SUPPRESS)

    summary = "build and test one wheel for several TensorFlow versions"
    command = add("release", _release, summary, _RELEASE_VARIABLES)
    add_folder(command)
    command.add_argument("--python", default="3.12", help="the Python to test in (default: 3.12)")

    summary = "run the release in a container"
    add_folder(add("docker-release", _docker_release, summary, _CONTAINER_VARIABLES))

    command = add("toolchain", _toolchain, "install the manylinux compiler; Bazel runs this")
    command.add_argument("folder", type=Path, help="where to put links to it")

    add("clean", _clean, "remove what was built without Bazel")
    add("demo", _demo, "install the wheel that Bazel built in a temporary folder, and run it")

    command = add("lint", _lint, "run the linters")
    command.add_argument("--fix", action="store_true", help="rewrite what they can mend")
    return parser


def _run(args: argparse.Namespace) -> None:
    try:
        args.run(args)
    except ModuleNotFoundError as error:
        raise UserError(
            f"{sys.executable} has no {error.name}. Run `make setup`, then "
            "`source .venv/bin/activate`, and try again."
        ) from None


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Keeps our lines in order with children's.
    args = _parser().parse_args()
    return exit_status(lambda: _run(args))
