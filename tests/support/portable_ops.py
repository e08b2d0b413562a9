"""Running the tests of the portable ops again: in another Python, or on another build."""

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
    IN_TENSORFLOW / "test_declared.py",
    IN_TENSORFLOW / "test_state.py",
    IN_TENSORFLOW / "test_changing_state.py",
    IN_TENSORFLOW / "test_variables.py",
    CASES / "out_of_memory.py",
]
# The first sets TensorFlow's flags for both.
UNDER_XLA = [CASES / "xla_clusters.py", IN_TENSORFLOW / "test_xla.py"]


def assert_all_tests_pass(**options):
    """It takes the options of assert_tests_pass. The output names the version of TensorFlow."""
    assert_tests_pass(EXAMPLE, **options)
    assert_tests_pass(*UNDER_XLA, **options)
    others = (IN_TENSORFLOW / "test_segmentation.py", IN_TENSORFLOW / "test_loading.py")
    return assert_tests_pass(*FEATURES, *others, EXAMPLES=150, **options)
