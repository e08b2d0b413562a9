"""Runs a TFLite segmentation model on an image, and writes the mask as a picture.

It needs Pillow, a TFLite runtime, and segmentation_ops: run `make segmentation_ops_op` first.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any


def open_model(path: Path) -> Any:
    import segmentation_ops

    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError:
        import tensorflow as tf

        Interpreter = tf.lite.Interpreter
    delegate = segmentation_ops.lite_delegate()
    try:
        interpreter = Interpreter(
            model_content=path.read_bytes(), experimental_delegates=[delegate]
        )
    except ValueError as error:
        raise ValueError(f"{path} does not load: {error}\nRun `tfop doctor` on it.") from None
    interpreter.allocate_tensors()
    return interpreter


def segment(model: Path, picture: Path, output: Path) -> None:
    import numpy as np
    from PIL import Image, ImageOps

    if output.suffix.lower() not in Image.registered_extensions():
        raise ValueError(f"{output} names no picture format. End it in .png, for example.")
    image = ImageOps.exif_transpose(Image.open(picture)).convert("RGB")
    interpreter = open_model(model)
    given, result = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    if len(given["shape"]) != 4 or given["shape"][3] < 3 or given["dtype"] != np.float32:
        raise ValueError(f"{model} takes no RGB image of float32. Name a segmentation model.")

    # A fourth channel is the mask of a video's previous frame.
    pixels = np.zeros(given["shape"], np.float32)
    pixels[..., :3] = np.asarray(image.resize((pixels.shape[2], pixels.shape[1]))) / 255
    interpreter.set_tensor(given["index"], pixels)
    interpreter.invoke()
    scores = interpreter.get_tensor(result["index"])
    if scores.ndim != 4:
        raise ValueError(f"{model} gives no image. Name a segmentation model.")

    # One channel is a probability. Of several, the first is the background's score.
    scores = scores[0]
    mask = scores[..., 0] > 0.5 if scores.shape[-1] == 1 else scores.argmax(-1) > 0
    Image.fromarray(mask.astype(np.uint8) * 255).resize(image.size, Image.Resampling.NEAREST).save(
        output
    )
    print(f"Wrote {output}: {mask.mean():.0%} of the image is in the mask.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .tflite file")
    parser.add_argument("image", type=Path)
    parser.add_argument("mask", type=Path, help="the picture to write, such as mask.png")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    args = parser.parse_args()
    if args.mask.exists() and not args.overwrite:
        sys.exit(f"error: {args.mask} exists. Name another file, or pass --overwrite.")
    try:
        segment(args.model, args.image, args.mask)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}. Run `pip install pillow ai-edge-litert`.")
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"error: {error}")
