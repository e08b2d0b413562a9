"""Running the tests of the portable ops again: in another Python, or on another build."""

from pathlib import Path

from tests.support import wheels
from tests.support.commands import succeed
from tests.support.other_process import assert_tests_pass
from tests.support.repository import ROOT

IN_TENSORFLOW, IN_JAX, CASES = (
    ROOT / "tests/ops" / name for name in ("in_tensorflow", "in_jax", "cases")
)
EXAMPLE = ROOT / "examples/segmentation_ops/python/ops/segmentation_ops_ops_test.py"
LIBRARY = "segmentation_ops/python/ops/_segmentation_ops_ops.so"
FEATURES = [
    IN_TENSORFLOW / "test_features.py",
    IN_TENSORFLOW / "test_threads.py",
    IN_TENSORFLOW / "test_memory.py",
    IN_TENSORFLOW / "test_lists.py",
    IN_TENSORFLOW / "test_state.py",
    CASES / "out_of_memory.py",
]
# The first sets TensorFlow's flags for both.
UNDER_XLA = [CASES / "xla_clusters.py", IN_TENSORFLOW / "test_xla.py"]
IMPORT = """
import tensorflow as tf, scale, segmentation_ops
assert scale.ops.select_by_sign([1, -2], "negative").kept.numpy().tolist() == [-2]
result = scale.ops.scale([1.0, 2.0], factor=3).numpy()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "_segmentation_ops_ops" in line})
print(result, tf.__version__)
"""


def assert_all_tests_pass(**options):
    """It takes the options of assert_tests_pass."""
    drawn = IN_TENSORFLOW / "test_segmentation.py"
    for modules in ([EXAMPLE], [*FEATURES, drawn], UNDER_XLA):
        assert_tests_pass(*modules, EXAMPLES=150, **options)


def version_that_loads(python, wheel, site):
    """Returns the version of TensorFlow, having seen that it loads the wheel's very bytes."""
    *_, loaded, result = succeed(python, "-c", IMPORT, cwd=site).splitlines()
    assert result.startswith("[3. 6.] ")
    assert Path(loaded).read_bytes() == wheels.contents(wheel)[LIBRARY]
    return result.split()[-1]
