"""Edits the package `fresh` under IPython's autoreload, and prints its gradient each time."""

import os
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

OPS = Path("fresh/python/ops")
SLOPE = "with tf.GradientTape() as t: y = fresh(x)\nprint('slope', t.gradient(y, x).numpy())"
shell, saves = InteractiveShell.instance(), iter(range(1, 9))


def cell(code):
    shell.run_cell(code).raise_error()


def save(path, old, new):
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, (path.stat().st_mtime + 2 * next(saves),) * 2)


cell("%load_ext autoreload\n%autoreload 2")
cell("import tensorflow as tf; from fresh import fresh; x = tf.Variable(3.0)")
cell(SLOPE)
save(OPS / "fresh_ops.py", "return 2 *", "return 5 *")
cell(SLOPE)
save(OPS / "fresh_ops.py", "return 5 *", "return 7 *")
save(OPS / "_runtime/for_tensorflow/reimport.py", "insert(0,", "insert(0 + 0,")
cell(SLOPE)
