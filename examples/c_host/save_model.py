"""Saves a model that holds ZeroOut, for the C host: save_model.py FOLDER NUMBER..."""

import argparse
from pathlib import Path

import tensorflow as tf

from tensorflow_zero_out import zero_out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the model")
    parser.add_argument("numbers", type=float, nargs="+", help="an input to run it on")
    args = parser.parse_args()
    if args.folder.exists():
        parser.error(f"{args.folder} exists; name a new folder")

    model = tf.Module()
    model.scale = tf.Variable(0.1)
    model.serve = tf.function(
        lambda x: zero_out(x) * model.scale + x,
        input_signature=[tf.TensorSpec([None], name="x")],
    )
    tf.saved_model.save(model, args.folder, signatures=model.serve)
    for name, function in [("zero_out", zero_out), ("model", model.serve)]:
        print(f"{name}:", *(f"{y:.9g}" for y in function(tf.constant(args.numbers)).numpy()))


if __name__ == "__main__":
    main()
