"""Which changes to an op break the graphs that were stored with it."""

from contextlib import nullcontext

import pytest
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2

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
    assert {"EmbeddingTable>TfopSave", "EmbeddingTableLookup"} < set(found.pop("embedding_table"))
    assert found == {
        "portable_add": ["PortableAdd"],
        "portable_time_two": ["PortableTimeTwo"],
        "rms_norm": ["RmsNorm", "RmsNormGrad"],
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
