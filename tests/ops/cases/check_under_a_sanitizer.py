"""Prints check_op's reports on ./ops.so: on an op that a sanitizer passes, and on the named one."""

import sys

import numpy as np
import tensorflow as tf

from tfop.testing import CheckFailed, check_op

ops = tf.load_op_library("./ops.so")
samples = [(np.ones((2, 3), np.float32),)]
checks = ["values", "bounds", "threads"]
print(check_op(ops.restarts_in_each_range, samples, np.square, checks=checks))
try:
    check_op(getattr(ops, sys.argv[1]), samples, checks=["large", "threads"])
except CheckFailed as error:
    print(error)
