"""From source text to a first result, against Apache TVM FFI's load_inline."""

from __future__ import annotations

import itertools
import os
import sys
import tempfile

from benchmarks import PROJECT, load_worker
from benchmarks.load_worker import ours, peer
from tfop.base.errors import exit_status
from tfop.base.process import run, search_path
from tfop.testing.timing import Comparison, compare

ROUNDS, ROUNDS_IN_NEW_PROCESSES = 11, 5


def in_a_new_process(side: str, number: int) -> float:
    # As an installed tfop has, it gets its modules compiled.
    variables = {"PYTHONDONTWRITEBYTECODE": ""} | search_path(PROJECT.root)
    command = [sys.executable, load_worker.__file__, side, str(number)]
    return float(run(command, "", env=variables, quiet=True).split()[-1])


def use_empty_caches(scratch: str) -> None:
    folder = tempfile.mkdtemp(dir=scratch)
    os.environ.update(TFOP_CACHE=f"{folder}/ours", TVM_FFI_CACHE_DIR=f"{folder}/peer")


def show(title: str, result: Comparison, peer_name: str, target: float) -> None:
    times = f"{result.ours:.3f} s, {peer_name} {result.peer:.3f} s"
    print(f"{title}: {times}, ratio {result.verdict(target)}")


def main() -> None:
    edits = itertools.count(1)
    with tempfile.TemporaryDirectory() as scratch:
        first_loads, peers = [], []
        for _ in range(ROUNDS_IN_NEW_PROCESSES):
            use_empty_caches(scratch)
            first_loads.append(in_a_new_process("ours", 0))
            peers.append(in_a_new_process("peer", 0))
        show("\nWith an empty cache", Comparison.of(first_loads, peers), "load_inline", 2)

        for side in (ours, peer):  # This imports the frameworks, and loads what the caches have.
            side(0)
        edited = compare(lambda: ours(next(edits)), lambda: peer(next(edits)), rounds=ROUNDS)
        show("After an edit", edited, "load_inline", 0.12)
        same = compare(lambda: ours(0), lambda: ours(next(edits)), rounds=ROUNDS)
        show("Unchanged", same, "after an edit", 0.1)

        after_edits, unchanged = [], []
        for number in itertools.islice(edits, ROUNDS_IN_NEW_PROCESSES):
            after_edits.append(in_a_new_process("ours", number))
            unchanged.append(in_a_new_process("ours", number))
        result = Comparison.of(unchanged, after_edits)
        show("Unchanged, in a new process", result, "after an edit", 0.1)


if __name__ == "__main__":
    sys.exit(exit_status(main))
