"""Loads SOURCE with CONFIG, and makes calls that overlap, as a false alarm would need."""

import os
import sys

import tfop

op = tfop.load(sys.argv[1], config=sys.argv[2] or None).debugged

import tensorflow as tf  # noqa: E402

x = tf.ones([1 << 20])
twice = tf.function(lambda x: op(op(x, fault=os.environ.get("FAULT", ""))) + op(-x * -1))
for _ in range(3):
    assert twice(x).numpy().min() == 6 and op(x).numpy().max() == 2
