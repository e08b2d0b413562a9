"""A portable time-two against the native one."""

from __future__ import annotations

import sys

from benchmarks import PROJECT
from benchmarks.time_two import (
    Op,
    load_time_two,
    measure,
    prepare_tensorflow,
    repeated,
    report_speed,
)
from tfop.base.errors import exit_status
from tfop.build.building import build_in_place
from tfop.project.settings import Settings

TARGET = 1.1
TARGET_MICROSECONDS = 1
CALLS = 1000


def report_cost_of_a_call(portable: Op, native: Op) -> None:
    print(f"\nOne of {CALLS} calls in a graph (target: at most {TARGET_MICROSECONDS} us more)")
    result = measure(repeated(portable, CALLS), repeated(native, CALLS), 4, "graph")
    ours, peer = (seconds * 1e6 / CALLS for seconds in result[:2])
    missed = ", over the target" if ours - peer > TARGET_MICROSECONDS else ""
    print(f"portable {ours:.2f} us, native {peer:.2f} us, {ours - peer:.2f} us more{missed}")


def main() -> None:
    for name in ("time_two", "portable_time_two"):
        build_in_place(PROJECT, name, Settings(sys.executable))
    from benchmarks.portable_time_two.python.ops.portable_time_two_ops import time_two

    prepare_tensorflow()
    report_speed({"portable": time_two, "native": load_time_two()}, TARGET)
    report_cost_of_a_call(time_two, load_time_two())


if __name__ == "__main__":
    sys.exit(exit_status(main))
