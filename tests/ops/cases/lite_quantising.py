"""Converts int8 models that hold our ops: lite_quantising.py FOLDER

Each NAME.tflite has a NAME.npz beside it, with an input and the float model's output.
"""

import sys
from pathlib import Path

import numpy as np
import scale
import segmentation_ops
import tensorflow as tf

RANDOM = np.random.default_rng(0)
FIRST, SECOND = (RANDOM.normal(size=s).astype("f") / 4 for s in [(3, 3, 2, 8), (3, 3, 8, 4)])
IMAGES = RANDOM.uniform(-1, 1, (16, 1, 12, 12, 2)).astype("f")


class Model(tf.Module):
    def __init__(self, middle):
        def serve(x):
            features = tf.nn.relu(tf.nn.conv2d(x, FIRST, 1, "SAME") + 0.1)
            return {"y": tf.nn.conv2d(middle(features), SECOND, 1, "SAME")}

        self.serve = tf.function(serve, input_signature=[tf.TensorSpec(IMAGES[0].shape, name="x")])


def with_two_packages(x):
    return scale.ops.scale(segmentation_ops.max_pool_with_argmax(x)[0], factor=30.0)


def convert(model, samples, **settings):
    function = model.serve.get_concrete_function()
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], model)
    converter.allow_custom_ops = True
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: iter(samples)
    vars(converter).update(settings)
    return converter.convert()


def main(folder):
    lists, names = [[x] for x in IMAGES], [{"x": tf.constant(x)} for x in IMAGES]
    only_integers = {
        "target_spec": tf.lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS_INT8]),
        "inference_input_type": tf.int8,
        "inference_output_type": tf.int8,
    }
    for name, middle, samples, settings in [
        ("lists", with_two_packages, lists, {}),
        ("signature", with_two_packages, [("serving_default", each) for each in names], {}),
        ("integers", with_two_packages, names, only_integers),
        # The same arithmetic in TensorFlow's own ops, which shows the error of quantising alone.
        ("built_in", lambda x: 30 * tf.nn.max_pool2d(x, 2, 2, "SAME"), lists, {}),
    ]:
        model = Model(middle)
        (folder / f"{name}.tflite").write_bytes(convert(model, samples, **settings))
        np.savez(folder / name, x=IMAGES[3], y=model.serve(IMAGES[3])["y"])
    for samples, message in [([], "yields no sample"), (IMAGES, "must yield a list")]:
        with np.testing.assert_raises_regex(ValueError, message):
            convert(Model(with_two_packages), samples)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
