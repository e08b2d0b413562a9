"""The embedding table against TensorFlow's two mutable tables, on the same keys and rows."""

from __future__ import annotations

import itertools
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.build.building import build_in_place
from tfop.project.settings import Settings
from tfop.testing.timing import calibrate, compare

DIMS, SIZES, BATCHES = (16, 64), (100_000, 1_000_000, 10_000_000), (1000, 30_000, 1_000_000)
# The calls take turns among this many keys, so that no cache holds a large table's rows.
KEYS_IN_TURN = 2_000_000
PIECE = 10_000


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def peers_for(dim: int) -> dict[str, Any]:
    tables, zeros = tf.lookup.experimental, tf.zeros([dim])
    return {
        "Mutable": tables.MutableHashTable(tf.int64, tf.float32, zeros),
        "Dense": tables.DenseHashTable(tf.int64, tf.float32, zeros, empty_key=-1, deleted_key=-2),
    }


def in_turn(call: Callable[..., Any], batches: list[tf.Tensor], *rest: Any) -> Callable[[], Any]:
    keys = itertools.cycle(batches)
    return lambda: call(next(keys), *rest)


def show(title: str, ours: Callable[[], Any], peers: dict[str, Callable[[], Any]]) -> None:
    results = {}
    for name, peer in peers.items():
        rounds, calls = calibrate([ours, peer])
        results[name] = compare(ours, peer, rounds=min(rounds, 11), calls=calls)
    name = max(results, key=lambda each: results[each].ratio)
    times = "".join(f"{seconds * 1e6:>12.0f} us" for seconds in results[name][:2])
    print(f"  {title:<26}{times}  {name:<8}{results[name].verdict(0.5)}", flush=True)


def measure(dim: int, size: int) -> None:
    from examples.embedding_table import EmbeddingTable

    rng = np.random.default_rng(0)
    keys, rows = rng.integers(0, 2**62, size), tf.random.normal([PIECE, dim])
    pieces = list(map(tf.constant, keys.reshape(-1, PIECE)))
    EmbeddingTable(dim).assign(pieces[0], rows)  # What TensorFlow sets up once is not the table's.
    table, before = EmbeddingTable(dim), resident_bytes()
    for piece in pieces:
        table.assign(piece, rows)
    share = (resident_bytes() - before) / (size * (8 + 4 * dim))
    print(f"{size:,} rows of {dim}: memory is {share:.2f} of the keys and rows (target 1.5)")
    peers = peers_for(dim)
    for peer, piece in itertools.product(peers.values(), pieces):
        peer.insert(piece, rows)
    for batch in BATCHES:
        batches = list(map(tf.constant, rng.choice(keys, (KEYS_IN_TURN // batch, batch))))
        rows = tf.random.normal([batch, dim])
        for peer in peers.values():
            assert np.array_equal(table.lookup(batches[0]), peer.lookup(batches[0]))
        lookups = {name: in_turn(peer.lookup, batches) for name, peer in peers.items()}
        show(f"lookup of {batch:,}", in_turn(table.lookup, batches), lookups)
        updates = {name: in_turn(peer.insert, batches, rows) for name, peer in peers.items()}
        show(f"update of {batch:,}", in_turn(table.assign, batches, rows), updates)
        for each in batches:  # All three have had other calls, and must be equal again.
            for assign in (table.assign, *(peer.insert for peer in peers.values())):
                assign(each, rows)


def main() -> None:
    if sys.argv[1:]:
        tf.config.set_visible_devices([], "GPU")
        return measure(*map(int, sys.argv[1:]))
    build_in_place(PROJECT, "embedding_table", Settings(sys.executable))
    print("\nThe embedding table against the faster of MutableHashTable and DenseHashTable")
    for dim, size in itertools.product(DIMS, SIZES):  # Each process starts with no freed memory.
        if dim * size < 500_000_000:  # The two peers would need 12 GB.
            command = [sys.executable, "-m", "benchmarks.embedding_table", str(dim), str(size)]
            run(command, "The benchmark of the embedding table failed.", cwd=PROJECT.root)


if __name__ == "__main__":
    sys.exit(exit_status(main))
