"""The programs that test the wheel of `wheels.portable_wheel`."""

import sys
from pathlib import Path

from tests.support import wheels
from tests.support.commands import succeed, unittest_passes
from tests.support.repository import ROOT

EXAMPLE = ROOT / "examples/segmentation_ops/python/ops/segmentation_ops_ops_test.py"
PROPERTIES = ROOT / "tests/ops/cases/segmentation_properties.py"
FEATURES = ROOT / "tests/ops/cases/portable_features.py"
LISTS = ROOT / "tests/ops/cases/list_features.py"
UNDER_XLA = ROOT / "tests/ops/cases/xla_features.py"
IN_JAX = ROOT / "tests/ops/cases/jax_features.py"
ON_MESHES = ROOT / "tests/ops/cases/jax_meshes.py"
PROGRAMS = (EXAMPLE, PROPERTIES, FEATURES, LISTS, UNDER_XLA)
LIBRARY = "segmentation_ops/python/ops/_segmentation_ops_ops.so"
IMPORT = """
import tensorflow as tf, scale, segmentation_ops
assert scale.ops.select_by_sign([1, -2], "negative").kept.numpy().tolist() == [-2]
result = scale.ops.scale([1.0, 2.0], factor=3).numpy()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "_segmentation_ops_ops" in line})
print(result, tf.__version__)
"""


def assert_wheel_passes(python, wheel, site, scratch, programs=PROGRAMS, **variables):
    """Returns the version of TensorFlow, having seen that it loads the wheel's very bytes."""
    uv = (sys.executable, "-m", "uv", "pip", "install", "--python", python)
    succeed(*uv, "--target", scratch, "hypothesis")
    *_, loaded, result = succeed(python, "-c", IMPORT, cwd=site).splitlines()
    assert result.startswith("[3. 6.] ")
    assert Path(loaded).read_bytes() == wheels.contents(wheel)[LIBRARY]
    for program in programs:
        unittest_passes(python, program, site, PYTHONPATH=f"{site}:{scratch}", **variables)
    return result.split()[-1]
