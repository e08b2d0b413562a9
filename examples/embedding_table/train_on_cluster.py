"""Trains one table from two workers, with ParameterServerStrategy. Each task is a process."""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import sys
from typing import Any

import numpy as np
import tensorflow as tf

# Each task imports the package, which registers the ops there.
from embedding_table import EmbeddingTable

KEYS = np.arange(100) * 1_000_003 + 2**40
TASKS = [("ps", 0), ("worker", 0), ("worker", 1)]


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"localhost:{probe.getsockname()[1]}"


def train(cluster: dict[str, list[str]], folder: str) -> None:
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec(cluster), rpc_layer="grpc"
    )
    strategy = tf.distribute.ParameterServerStrategy(resolver)
    coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
    with strategy.scope():  # The table lies on a parameter server, as a variable would.
        table = EmbeddingTable(dim=2)

    def targets(keys: Any) -> tf.Tensor:
        return tf.cast(tf.stack([keys % 2, keys % 3], -1), tf.float32)

    def step() -> None:
        keys = tf.random.shuffle(tf.constant(KEYS))[:50]
        rows = table.lookup(keys)
        with tf.GradientTape() as tape:
            tape.watch(rows)
            loss = tf.reduce_sum((rows - targets(keys)) ** 2)
        table.apply_gradient(keys, tape.gradient(loss, rows), 0.1)
        table.apply_gradient([0], [[-1.0, -1.0]], 1.0)  # The key 0 counts the steps.

    on_a_worker = tf.function(lambda: strategy.run(step))
    for _ in range(200):
        coordinator.schedule(on_a_worker)
    coordinator.join()
    error = tf.reduce_max(abs(table.lookup(KEYS) - targets(KEYS)))
    print(
        f"{table.lookup(0)[0]:.0f} steps on {table.size().device}; the largest error is {error:.3f}"
    )

    checkpoint = tf.train.Checkpoint(table=table)
    path = checkpoint.write(f"{folder}/checkpoint")
    table.remove(KEYS)
    checkpoint.read(path)
    model = tf.Module()
    model.table = table
    model.lookup = tf.function(table.lookup, input_signature=[tf.TensorSpec([None], tf.int64)])
    tf.saved_model.save(model, f"{folder}/model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="where to write a checkpoint and a SavedModel")
    parser.add_argument("--task", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.task:
        cluster, job, index = args.task
        tf.distribute.Server(cluster, job, index, protocol="grpc").start()
        sys.stdin.read()  # It ends when the first process does, however that ends.
        os._exit(0)
    addresses: dict[str, list[str]] = {}
    for job, _ in TASKS:
        addresses.setdefault(job, []).append(free_address())
    never_written, _ = os.pipe()
    for task in TASKS:
        command = [sys.executable, __file__, args.folder, "--task", json.dumps([addresses, *task])]
        subprocess.Popen(command, stdin=never_written)
    train(addresses, args.folder)


if __name__ == "__main__":
    main()
