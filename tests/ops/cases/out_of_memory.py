"""With oneDNN on, TensorFlow waits 10 s before it refuses memory. A process can turn that off."""

import pytest
import tensorflow as tf
from features import ops


def test_allocation_that_fails_is_an_error():
    for function in (ops.fail, tf.function(ops.fail)):
        with pytest.raises(tf.errors.ResourceExhaustedError, match="OOM"):
            function(tf.constant(35), in_worker=True)
