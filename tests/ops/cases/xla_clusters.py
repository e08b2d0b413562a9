"""Portable ops that XLA does not compile. They need a process of their own, for the flags."""

import os
from pathlib import Path

# TensorFlow then also makes clusters of its own, in every function that is not compiled.
os.environ["TF_XLA_FLAGS"] = (
    "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit --tf_xla_min_cluster_size=1"
)

import features
import lists
import pytest
import scale
import tensorflow as tf

from tests.ops.in_tensorflow import test_xla
from tests.ops.in_tensorflow.test_xla import HAS_XLA, X, assert_same, compiled


def assert_refused(reason, function, x):
    with (
        pytest.warns(RuntimeWarning, match=f"under XLA, because {reason}.*jit_compile"),
        pytest.raises(tf.errors.InvalidArgumentError, match="unsupported operations"),
    ):
        compiled(function)(x)


def test_strings_are_refused():
    assert_refused("XLA has no strings", features.ops.test_backwards, tf.constant(["a"]))


@pytest.mark.skipif(HAS_XLA, reason="This TensorFlow compiles the op.")
def test_other_tensorflow_is_refused():
    assert_refused("(that needs TensorFlow 2.16|PORTABLE_XLA is 0)", scale.ops.scale, X)


def assert_same_in_clusters(function, *inputs):
    clustered = tf.function(function, autograph=False)
    for _ in range(4):  # A cluster may be compiled only once it has run a few times.
        assert_same(clustered(*inputs), function(*inputs))


def unmarked(package):
    """The ops as older SavedModels hold them, with nothing that keeps them out of a cluster."""
    return tf.load_op_library(str(next(Path(package.__file__).parent.rglob("_*_ops.so"))))


def test_auto_clustering_breaks_nothing():
    marked = scale.ops, features.ops, lists.ops
    for of_scale, of_features, of_lists in (marked, map(unmarked, (scale, features, lists))):

        def function(x, words, size, s=of_scale, f=of_features, li=of_lists):
            kept = s.select_by_sign(x + 1).kept * 2
            return kept, s.scale(kept) + 1, f.test_backwards(words), li.spread(x + 1, size) + 1

        assert_same_in_clusters(function, X, tf.constant(["a", "b"]), tf.constant([2, 5, 3]))


def test_auto_clustering_leaves_a_result_that_decides_a_shape():
    def function(x):
        return tf.reshape(x + 1, features.ops.test_backwards(tf.shape(x) * 1)) + 1

    assert_same_in_clusters(function, X)


@test_xla.pytestmark
def test_auto_clustering_keeps_the_order_of_stateful_calls(tmp_path):
    test_xla.test_order_is_not_that_of_the_names(tmp_path)
