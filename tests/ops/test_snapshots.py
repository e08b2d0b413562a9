"""The test and the command that guard an op's definition. tests/unit has the rules."""

import sys

import pytest

from tests.support.checkout import DATA
from tests.support.docs import readme_op

pytestmark = pytest.mark.long("checker")

GRADIENT = 'import tensorflow as tf\ntf.RegisterGradient("Scale")(lambda op, g: 2 * g)\n'


def test_op_that_had_a_gradient_keeps_one(checkout):
    init, snapshot = "scale/__init__.py", "scale/python/ops/scale_ops.pbtxt"
    checkout.add_portable_op("scale", readme_op())
    checkout.write("scale/python/ops/scale_ops_test.py", "assert 1\n")
    update = [sys.executable, "-m", "tfop", "snapshot", "scale"]
    checkout.succeed(*update)
    assert "gradient" not in (checkout / snapshot).read_text()  # Older snapshots are like this.

    checkout.write("scale/gradients.py", GRADIENT)
    checkout.append(init, "from . import gradients\n")
    assert "not yet guard the gradient of Scale" in checkout.succeed("make", "scale_test")
    checkout.succeed(*update)

    checkout.replace(init, "from . import gradients\n", "")
    assert "Scale: it had a gradient" in checkout.fail("make", "scale_test")


def test_new_ops_snapshot_allows_any_change_until_it_is_recorded(created):
    snapshot = "my_op/python/ops/my_op_ops.pbtxt"
    test = ("bazel", "test", "--test_output=all", "//my_op:my_op_snapshot_test")
    with created.edited(snapshot, "MyOp", "Earlier"):
        assert "record them with `tfop snapshot my_op`" in created.succeed(*test)
        assert "breaks" not in created.succeed("tfop", "snapshot", "my_op")
        created.replace(snapshot, 'name: "y"', 'name: "earlier"')
        assert "the outputs were (earlier: T)" in created.fail(*test)


SAVE = """
import sys, tensorflow as tf, scale
model = tf.Module()
model.f = tf.function(scale.ops.scale, input_signature=[tf.TensorSpec([])])
tf.saved_model.save(model, "model")
"""
LOAD = "import tensorflow as tf, scale; print('result', float(tf.saved_model.load('model').f(3.0)))"


def test_the_test_fails_when_a_saved_model_would(checkout):
    source, snapshot = "scale/portable_ops.cc", "scale/python/ops/scale_ops.pbtxt"
    checkout.add_portable_op("scale", readme_op())
    checkout.write(
        "scale/python/ops/scale_ops_test.py", "import scale\nassert scale.ops.scale(3.0) == 6\n"
    )
    update = [sys.executable, "-m", "tfop", "snapshot", "scale"]
    assert f"Wrote {snapshot}" in checkout.succeed(*update)
    checkout.succeed(sys.executable, "-c", SAVE)

    checkout.replace(source, 'inputs("x")', 'inputs("input")')
    assert "saved models still load" in checkout.succeed("make", "scale_test")
    assert "result 6.0" in checkout.succeed(sys.executable, "-c", LOAD)

    checkout.replace(source, 'outputs("y")', 'outputs("z")')
    output = checkout.fail("make", "scale_test")
    assert "Scale: the outputs were (y: T), and are (z: T)" in output
    assert "`tfop snapshot scale`" in output
    assert "Scale:y:0" in checkout.fail(sys.executable, "-c", LOAD)

    assert "warning: this breaks saved models" in checkout.succeed(*update)
    assert 'name: "z"' in (checkout / snapshot).read_text()

    checkout.append(snapshot, "<<<<<<< HEAD\n")
    assert "is damaged" in checkout.fail(*update)


def test_bazel_fails_the_test_and_builds_what_make_cannot(workspace):
    workspace.add_portable_op("snapped", readme_op(), "deps = [':empty']")
    workspace.append("snapped/BUILD", "cc_library(name = 'empty')\n")
    workspace.append("snapped/__init__.py", GRADIENT)
    workspace.succeed(sys.executable, "-m", "tfop", "snapshot", "snapped")
    with workspace.edited("snapped/__init__.py", GRADIENT, ""):
        output = workspace.fail("bazel", "test", "//snapped:snapped_snapshot_test")
        assert "Scale: it had a gradient" in output
    workspace.replace("snapped/python/ops/snapped_ops.pbtxt", '"Scale"', '"Earlier"')
    output = workspace.fail("bazel", "test", "//snapped:snapped_snapshot_test")
    assert "Earlier: the op is gone" in output


OWN_LOADER = """
import pathlib, tensorflow as tf
tf.load_op_library(str(pathlib.Path(__file__).resolve().with_name("_ops.so")))
tf.RegisterGradient("Owned")(lambda op, g: 2 * g)
"""


def test_gradient_is_seen_in_a_layout_of_ones_own(workspace):
    workspace.write("owned/ops.cc", (DATA / "owned_op.cc").read_text())
    workspace.write("owned/acme/__init__.py", OWN_LOADER)
    workspace.write(
        "owned/BUILD",
        'load("//tf:defs.bzl", "custom_op")\n'
        'custom_op(name = "owned", srcs = ["ops.cc"], library = "acme/_ops.so")\n',
    )
    workspace.succeed(sys.executable, "-m", "tfop", "snapshot", "owned")
    assert "# Has a gradient: Owned" in (workspace / "owned/acme/owned_ops.pbtxt").read_text()
    workspace.succeed("bazel", "test", "//owned:owned_snapshot_test")
