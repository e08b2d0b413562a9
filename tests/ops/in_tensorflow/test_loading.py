"""The process runs the very file that was installed, whichever TensorFlow it has."""

import re
from pathlib import Path

import scale
import segmentation_ops
import tensorflow as tf


def test_library_is_the_installed_one():
    print("TensorFlow", tf.__version__)
    mapped = re.findall(r"(?m)/.*_segmentation_ops_ops.*$", Path("/proc/self/maps").read_text())
    installed = Path(segmentation_ops.__file__).parent / "python/ops/_segmentation_ops_ops.so"
    assert set(mapped) == {str(installed.resolve())}


def test_ops_of_the_manual():
    assert scale.ops.select_by_sign([1, -2], "negative").kept.numpy().tolist() == [-2]
    assert scale.ops.scale([1.0, 2.0], factor=3).numpy().tolist() == [3, 6]
