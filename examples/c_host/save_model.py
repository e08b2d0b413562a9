"""Saves a model that holds an op, for the hosts in C, Go and Swift."""

import argparse
import pkgutil
from pathlib import Path

import tensorflow as tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the model")
    parser.add_argument("numbers", type=float, nargs="+", help="an input to run it on")
    parser.add_argument(
        "--function",
        default="tensorflow_zero_out.zero_out",
        help="the op's function, from floats to as many floats (default: %(default)s)",
    )
    args = parser.parse_args()
    if args.folder.exists():
        parser.error(f"{args.folder} exists; name a new folder")

    try:
        op = pkgutil.resolve_name(args.function)
    except (AttributeError, ImportError, ValueError) as error:
        parser.error(f"cannot import {args.function}: {error}")

    model = tf.Module()
    model.scale = tf.Variable(0.1)
    model.serve = tf.function(
        lambda x: op(x) * model.scale + x,
        input_signature=[tf.TensorSpec([None], name="x")],
    )
    tf.saved_model.save(model, args.folder, signatures=model.serve)
    for name, function in [(args.function.rpartition(".")[2], op), ("model", model.serve)]:
        print(f"{name}:", *(f"{y:.9g}" for y in function(tf.constant(args.numbers)).numpy()))


if __name__ == "__main__":
    main()
