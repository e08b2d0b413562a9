"""Saves a model of all three ops, and prints its result: PROGRAM FOLDER NUMBER..."""

import sys

import tensorflow as tf
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool


def serve(x):
    unpooled = max_unpool(*max_pool_with_argmax(tf.reshape(x, [1, 2, -1, 1])))
    return conv2d_transpose_bias(unpooled, model.weights, [0.5])


model = tf.Module()
model.weights = tf.Variable(tf.reshape(tf.range(9.0), [1, 3, 3, 1]))
model.serve = tf.function(serve, input_signature=[tf.TensorSpec([None], name="x")])
tf.saved_model.save(model, sys.argv[1], signatures=model.serve)
y = model.serve(list(map(float, sys.argv[2:])))
print("model:", *(f"{value:.9g}" for value in y.numpy().flat))
