"""Runs the agreement test where the package `agreed`, which holds ops.cc, can be imported."""

import argparse
import importlib
import sys
import time

import numpy as np

from tests.agreement.calls import draw_calls
from tests.agreement.modes import faults_in
from tests.agreement.refusals import read_refusals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", help="the NAME of a file NAME_modes.py")
    parser.add_argument("--mode", action="append", help="take only the modes of these names")
    parser.add_argument("--times", type=int, default=1, help="make this many times as many calls")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    np.seterr(all="ignore")
    framework = importlib.import_module(f"tests.agreement.{arguments.framework}_modes")
    count = 0
    for mode in framework.MODES:
        if mode.name in (arguments.mode or [mode.name]):
            # A stateful op's calls get new keys, so that no mode's fault spreads to the next.
            calls = draw_calls(arguments.seed, arguments.times)
            calls = [call for call in calls if mode.tries_errors or not call.error]
            start = time.monotonic()
            faults = faults_in(mode, framework.ops, calls, read_refusals())
            seconds = time.monotonic() - start
            summary = f"{mode.name}: {len(calls)} calls, {len(faults)} faults, {seconds:.1f} s"
            print(*faults[:8], summary, sep="\n", flush=True)
            count += len(faults)
    return bool(count)


if __name__ == "__main__":
    sys.exit(main())
