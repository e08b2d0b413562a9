"""The rules for stored graphs, and the test and the command that use them."""

import sys
from contextlib import nullcontext

import pytest
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2

from tests.support.docs import readme_op
from tests.support.repository import ROOT
from tfop.project.ops import Workspace
from tfop.testing import snapshot as snapshots
from tfop.testing.compatibility import breaking_changes

OP = """
name: "Op"
input_arg { name: "x" type_attr: "T" }
input_arg { name: "index" type: DT_INT32 }
output_arg { name: "y" type_attr: "T" }
attr { name: "T" type: "type" allowed_values { list { type: DT_FLOAT type: DT_INT64 } } }
attr { name: "size" type: "int" default_value { i: 2 } has_minimum: true minimum: 1 }
attr { name: "mode" type: "string" allowed_values { list { s: "a" s: "b" } } }
"""
END = 'name: "Op"'


def changes(old, new):
    assert old in OP
    before, after = (text_format.Parse(t, op_def_pb2.OpDef()) for t in (OP, OP.replace(old, new)))
    return breaking_changes([before], [after])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Op"', '"Other"', "Op: the op is gone"),
        (END, END + ' attr { name: "k" type: "int" }', "the new attribute k has no default"),
        ('"size"', '"length"', "the attribute size is gone"),
        ("{ i: 2 }", "{ i: 3 }", "had the default i: 2, and has i: 3"),
        ("default_value { i: 2 }", "", "had the default i: 2, and has none"),
        ('type: "int"', 'type: "float"', "was int, and is float"),
        ("type: DT_INT64 ", "", "T no longer allows int64"),
        ('s: "b"', "", "mode no longer allows 'b'"),
        ("minimum: 1", "minimum: 2", "higher minimum"),
        ("DT_INT32", "DT_INT64", "the inputs were (T, int32), and are (T, int64)"),
        (END, END + ' input_arg { name: "z" type: DT_BOOL }', "and are (bool, T, int32)"),
        ('"y"', '"result"', "the outputs were (y: T), and are (result: T)"),
        (
            "type: DT_INT32 }",
            'type_attr: "I" } attr { name: "I" type: "type" default_value { type: DT_INT64 } }',
            "and are (T, int64)",
        ),
    ],
)
def test_breaking_change(old, new, message):
    (change,) = changes(old, new)
    assert message in change


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (END, END + ' attr { name: "k" type: "int" default_value { i: 0 } }'),
        ("type: DT_INT64", "type: DT_INT64 type: DT_HALF"),
        ('allowed_values { list { s: "a" s: "b" } }', ""),
        ("minimum: 1", "minimum: 0"),
        ('"x"', '"input"'),
        (
            "type: DT_INT32 }",
            'type_attr: "I" } attr { name: "I" type: "type" default_value { type: DT_INT32 } }',
        ),
        (
            END,
            END + ' input_arg { name: "more" type: DT_BOOL number_attr: "N" }'
            ' attr { name: "N" type: "int" default_value { i: 0 } }',
        ),
    ],
)
def test_compatible_change(old, new):
    assert changes(old, new) == []


@pytest.mark.parametrize(
    ("recorded", "registered", "is_lost"),
    [(True, "", True), (True, "None", True), (True, "abs", False), (False, "", False)],
)
def test_lost_gradient_fails_the_snapshot(tmp_path, monkeypatch, recorded, registered, is_lost):
    name = f"Op{recorded}{registered}"
    definition = text_format.Parse(OP.replace('"Op"', f'"{name}"'), op_def_pb2.OpDef())
    monkeypatch.setattr(snapshots, "_definitions", lambda _: [definition])
    monkeypatch.syspath_prepend(tmp_path)
    (folder := tmp_path / name).mkdir()
    register = f"import tensorflow as tf\ntf.RegisterGradient({name!r})({registered})"
    (folder / "__init__.py").write_text(register if registered else "")
    stored = folder / "my_ops.pbtxt"
    stored.write_text(f"# Has a gradient: {name}\n" * recorded + f"op {{ {definition} }}")
    with (
        pytest.raises(snapshots.SnapshotError, match="had a gradient") if is_lost else nullcontext()
    ):
        snapshots.check(folder / "_my_ops.so", stored)


def test_each_example_has_a_snapshot_of_its_ops():
    found = {}
    for package, name in Workspace(ROOT).declared():
        text = (ROOT / package / f"python/ops/{name}_ops.pbtxt").read_text()
        assert "# Draft" not in text
        found[name] = sorted(op.name for op in text_format.Parse(text, op_def_pb2.OpList()).op)
    assert found == {
        "portable_add": ["PortableAdd"],
        "portable_time_two": ["PortableTimeTwo"],
        "segmentation_ops": [
            "Convolution2DTransposeBias",
            "MaxPoolingWithArgmax2D",
            "MaxUnpooling2D",
        ],
        "time_two": ["TimeTwo"],
        "triton_add": ["AddCustom"],
        "wordpiece": ["WordPieceIds"],
        "zero_out": ["ZeroOut"],
        "zstd": ["ZstdCompress", "ZstdDecompress"],
    }


GRADIENT = 'import tensorflow as tf\ntf.RegisterGradient("Scale")(lambda op, g: 2 * g)\n'


@pytest.mark.long("checker")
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


@pytest.mark.long("checker")
def test_new_ops_snapshot_allows_any_change_until_it_is_recorded(thin):
    snapshot = "my_op/python/ops/my_op_ops.pbtxt"
    test = ("bazel", "test", "--test_output=all", "//my_op:my_op_snapshot_test")
    with thin.edited(snapshot, 'name: "y"', 'name: "earlier"'):
        assert "record them with `tfop snapshot my_op`" in thin.succeed(*test)
        assert "breaks" not in thin.succeed("tfop", "snapshot", "my_op")
        thin.replace(snapshot, 'name: "y"', 'name: "earlier"')
        assert "the outputs were (earlier: T)" in thin.fail(*test)


SAVE = """
import sys, tensorflow as tf, scale
model = tf.Module()
model.f = tf.function(scale.ops.scale, input_signature=[tf.TensorSpec([])])
tf.saved_model.save(model, "model")
"""
LOAD = "import tensorflow as tf, scale; print('result', float(tf.saved_model.load('model').f(3.0)))"


@pytest.mark.long("checker")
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


@pytest.mark.long("checker")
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


OWN_OP = """
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
struct Owned : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override { context->set_output(0, context->input(0)); }
};
REGISTER_OP("Owned").Input("x: float").Output("y: float");
REGISTER_KERNEL_BUILDER(Name("Owned").Device("CPU"), Owned);
"""
OWN_LOADER = """
import pathlib, tensorflow as tf
tf.load_op_library(str(pathlib.Path(__file__).resolve().with_name("_ops.so")))
tf.RegisterGradient("Owned")(lambda op, g: 2 * g)
"""


@pytest.mark.long("checker")
def test_gradient_is_seen_in_a_layout_of_ones_own(workspace):
    workspace.write("owned/ops.cc", OWN_OP)
    workspace.write("owned/acme/__init__.py", OWN_LOADER)
    workspace.write(
        "owned/BUILD",
        'load("//tf:defs.bzl", "custom_op")\n'
        'custom_op(name = "owned", srcs = ["ops.cc"], library = "acme/_ops.so")\n',
    )
    workspace.succeed(sys.executable, "-m", "tfop", "snapshot", "owned")
    assert "# Has a gradient: Owned" in (workspace / "owned/acme/owned_ops.pbtxt").read_text()
    workspace.succeed("bazel", "test", "//owned:owned_snapshot_test")
