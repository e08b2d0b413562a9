"""Runs the benchmarks that are named, or all. Each gets a process of its own."""

import argparse
import sys

from tfop.errors import exit_status
from tfop.paths import ROOT
from tfop.process import run

BENCHMARKS = ("time_two", "portable", "segmentation", "rebuild")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}; use {', '.join(BENCHMARKS)}")
    for name in names:
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        run(command, f"The benchmark {name} failed.", cwd=ROOT, env={"TF_CPP_MIN_LOG_LEVEL": "3"})


sys.exit(exit_status(main))
