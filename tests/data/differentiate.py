"""Prints the op's name, its value at 3 and its gradient there, for each PACKAGE.FUNCTION."""

import importlib
import sys

import tensorflow as tf

for name in sys.argv[1:]:
    package, _, function = name.partition(".")
    op = getattr(importlib.import_module(package), function)
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = op(x)
    graph = tf.function(op).get_concrete_function(tf.TensorSpec([])).graph
    print(graph.get_operations()[1].type, float(y), float(tape.gradient(y, x)))
