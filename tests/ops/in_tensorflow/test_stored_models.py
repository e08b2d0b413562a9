"""Runs the models in data/stored_models/COMMIT, which that commit of this project wrote.

Each must still give the numbers that it gave then. With the package `features` on PYTHONPATH,
`python -m tests.ops.in_tensorflow.test_stored_models FOLDER` writes such a folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from features import ops
from features.python.ops._lite_loader import load_delegate

FOLDERS = sorted((Path(__file__).parents[2] / "data/stored_models").glob("*"))
CALLS = {
    "defaults": {},
    "given": {"rate": 0.7, "most": 0.2, "weights": [1 / 3], "axes": [-1], "marks": ["ab", "é"]},
    "empty": {"weights": [], "axes": [], "marks": []},
    "extreme": {"rate": 1e-50, "weights": [1e300, -0.1], "marks": [b"a\0b"]},
}


def numbers_from(folder):
    x = np.array(3.0)
    lite = tf.lite.Interpreter(
        str(folder / "model.tflite"), experimental_delegates=[load_delegate("features")]
    )
    saved = tf.saved_model.load(str(folder / "saved_model"))
    results = {"saved_model": saved.f(x), "tflite": lite.get_signature_runner()(x=x)}
    return tf.nest.map_structure(lambda y: " ".join(map(repr, np.asarray(y).tolist())), results)


def write(folder):
    model = tf.Module()
    model.f = tf.function(
        lambda x: {name: ops.stored(x, **attributes) for name, attributes in CALLS.items()},
        input_signature=[tf.TensorSpec([], tf.float64, "x")],
        autograph=False,
    )
    tf.saved_model.save(model, str(folder / "saved_model"))
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model"))
    converter.allow_custom_ops = True
    (folder / "model.tflite").write_bytes(converter.convert())
    (folder / "numbers.json").write_text(json.dumps(numbers_from(folder), indent=1) + "\n")


def test_each_gives_its_numbers():
    assert FOLDERS
    for folder in FOLDERS:
        assert numbers_from(folder) == json.loads((folder / "numbers.json").read_text()), folder


if __name__ == "__main__":
    write(Path(sys.argv[1]))
