"""Runs the benchmarks that are named, or all. Each gets a process of its own."""

import argparse
import sys
from pathlib import Path

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import run

BENCHMARKS = (
    *("time_two", "portable", "broadcast", "xla", "in_jax", "in_torch", "declared"),
    *("segmentation", "lite", "wordpiece", "embedding_table", "load", "rebuild", "rebuild_cuda"),
    *("simulator", "doctor", "nightly"),
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--model", type=Path, help="a MediaPipe .tflite file, for `lite`")
    args = parser.parse_args()
    names = args.names or [name for name in BENCHMARKS if args.model or name != "lite"]
    if "lite" in names and not args.model:
        parser.error("lite needs --model FILE")
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}; use {', '.join(BENCHMARKS)}")
    for name in names:
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        if name == "lite":
            command.append(str(args.model.absolute()))
        run(
            command,
            f"The benchmark {name} failed.",
            cwd=PROJECT.root,
            env={"TF_CPP_MIN_LOG_LEVEL": "3"},
        )


sys.exit(exit_status(main))
