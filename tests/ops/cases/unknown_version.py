"""A library that cannot ask TensorFlow for its version. test_threads.py makes one."""

import pytest
import tensorflow as tf
from features import ops


def test_xla_is_refused_with_the_reason():
    with (
        pytest.warns(
            RuntimeWarning, match="under XLA, because this TensorFlow does not say which version"
        ),
        pytest.raises(tf.errors.InvalidArgumentError),
    ):
        tf.function(ops.visit, jit_compile=True)()
