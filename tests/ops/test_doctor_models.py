"""doctor, on Keras files, frozen graphs and folders that hold TensorFlow."""

import json
import os
import shutil
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import fail, succeed
from tests.support.doctor import COMMAND, Doctor
from tests.support.repository import ROOT
from tfop.doctor.installed import Installed
from tfop.doctor.keras_files import read_configs
from tfop.doctor.keras_objects import references
from tfop.doctor.report import CustomOp, Refusal

SAVE_MODELS = (sys.executable, ROOT / "tests/ops/cases/doctor_models.py")
SEGMENTATION = ["Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"]


@pytest.fixture(scope="module")
def models(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    succeed(*SAVE_MODELS, "keras", cwd=folder, PYTHONPATH=site)
    return folder


@pytest.fixture(scope="module")
def doctor(site):
    with Doctor(packages=site) as doctor:
        yield doctor


def leads(report):
    return {each.name: (each.evidence, *each.packages) for each in report.custom_objects}


def test_keras_file_leads_to_op_packages(models, doctor, monkeypatch):
    monkeypatch.chdir(models)
    report = doctor.passes("custom.keras")
    assert leads(report) == {
        "acme>Local": (None,),
        "twice": ("name", "scale"),
        "writer": (None,),
        "Pool": ("import", "segmentation_ops"),
    }
    assert report.custom_objects[-1].packages == {"segmentation_ops": SEGMENTATION}
    assert "holds no graph" in report.conclusion and not (models / "ran").exists()


def test_hdf5_file_has_no_modules(models, doctor):
    output = doctor.passes(models / "custom.h5").as_text()
    assert "lambda in twice: by a name, it seems to use scale\n  scale has Scale" in output
    assert "class Pool: the file does not say where its code is" in output
    assert "needs no custom op" in doctor.passes(models / "plain.h5").conclusion


def test_layer_of_an_op_package_and_of_a_missing_one(models, doctor, tmp_path):
    shutil.unpack_archive(models / "custom.keras", tmp_path, "zip")
    doctor.finds("missing_module", "the module vision", tmp_path)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"vision"', '"segmentation_ops.python"'))
    assert leads(doctor.passes(tmp_path))["Pool"] == ("module", "segmentation_ops")


@pytest.mark.long("checker")
def test_files_of_keras_2(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target = ("--python", sys.executable, "--no-deps", "--target", tmp_path / "old")
    succeed(sys.executable, "-m", "uv", "pip", "install", *target, "tf-keras")
    succeed(*SAVE_MODELS, "tf_keras", PYTHONPATH=f"{site}:{tmp_path}/old", TF_USE_LEGACY_KERAS=1)
    with Doctor(imports=["scale"], packages=site) as doctor:
        for suffix in ("h5", "keras"):
            report = doctor.passes(f"custom.{suffix}")
            assert report.custom_ops == [CustomOp("Scale", nodes=1, kernel="scale")]
            assert leads(report)["twice"] == ("name", "scale")
            assert "no custom op" in doctor.passes(f"plain.{suffix}").conclusion
    with Doctor() as without_packages:
        assert leads(without_packages.passes("custom.h5"))["scale"] == (None,)


@pytest.mark.parametrize("name", ["frozen.pb", "text.pb", "frozen.meta"])
def test_frozen_graph(models, doctor, name):
    found = json.loads(doctor.finds("unregistered_op", "--import scale", models / name).as_json())
    assert found["custom_ops"] == [{"name": "Scale", "nodes": 2, "kernel": "scale"}]
    assert found["unregistered_ops"] == ["Scale"]


@pytest.mark.long("checker")
def test_text_graph_with_large_weights(models, site, tmp_path):
    node = 'node {\n name: "w"\n op: "Const"\n attr { key: "value" value { tensor {\n%s\n}}}}\n'
    text, graph = (models / "text.pb").read_text(), tmp_path / "big.pbtxt"
    with Doctor(imports=["scale"], packages=site) as doctor:
        graph.write_text(text + node % ('tensor_content: "' + "\\001" * 2**25 + '"'))
        assert doctor.passes(graph).custom_ops
        graph.write_text(text + node % "" * 2**19)
        doctor.finds("too_large", "would take minutes", graph)


@pytest.fixture
def foreign(site, tmp_path):
    """A package whose library has no build record."""
    library = tmp_path / "foreign/theirs/lib/ops.so"
    library.parent.mkdir(parents=True)
    shutil.copy(site / "scale/python/ops/_scale_ops.so", library)
    return library.parents[2]


def test_library_that_tfop_did_not_build(site, foreign):
    assert str(Installed([foreign]).provider_of("SelectBySign")) == "theirs, it seems"
    assert Installed([foreign]).provider_of("BySign") is None
    assert str(Installed([foreign, site]).provider_of("SelectBySign")) == "scale"


def test_damaged_keras_files(models, doctor, tmp_path):
    for name in ("plain.keras", "plain.h5"):
        (tmp_path / name).write_bytes((models / name).read_bytes()[:3000])
        doctor.finds("truncated", "is no Keras model", tmp_path / name)
    os.truncate(tmp_path / "plain.keras", 100 << 30)
    doctor.finds("truncated", "is no Keras model", tmp_path / "plain.keras")
    doctor.finds("no_ops", "only the weights", models / "plain.weights.h5")


def test_damaged_graphs(models, doctor, tmp_path):
    halves = [(models / name).read_bytes()[:333] for name in ("frozen.pb", "text.pb")]
    for content in (*halves, b"", b"words", (models / "plain.h5").read_bytes()):
        (tmp_path / "bad.pb").write_bytes(content)
        doctor.finds("truncated", "is no TensorFlow graph", tmp_path / "bad.pb")
    os.truncate(tmp_path / "bad.pb", 100 << 30)
    doctor.finds("too_large", "100.0 GiB", tmp_path / "bad.pb")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(-250, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_archive_is_read_or_refused(models, changes):
    data = bytearray((models / "custom.keras").read_bytes())
    for position, value in changes:
        data[position] = value
    (models / "damaged.keras").write_bytes(data)
    with suppress(Refusal):
        assert list(references(read_configs(models / "damaged.keras", None)))


WORDS = st.sampled_from(
    ["Lambda", "__lambda__", "function", "TFOpLambda", "TensorFlowOpLayer", "é"]
)
KEYS = st.sampled_from(["class_name", "config", "function", "code", "module", "node_def", "loss"])
VALUES = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(WORDS, VALUES)
def test_any_configuration_gives_names(kind, config):
    for reference in set(references([{"class_name": kind, "config": config}])):
        assert isinstance(reference.name, str)


def environment_with(folder, *packages):
    """It borrows this environment's packages, and has TensorFlow's folder as its own."""
    succeed(sys.executable, "-m", "venv", "--without-pip", folder)
    (site,), shared = folder.glob("lib/*/site-packages"), Path(sysconfig.get_path("purelib"))
    (site / "shared.pth").write_text(str(shared))
    for package in (shared / "tensorflow", *packages):
        (site / package.name).symlink_to(package)
    return site


def test_environment_with_no_op_package(doctor, tmp_path):
    site = environment_with(tmp_path / "env")
    for folder in (site, tmp_path / "env"):
        assert "has custom ops" in doctor.passes(folder).conclusion
    doctor.finds("no_ops", "TensorFlow itself", site / "tensorflow")
    doctor.finds("no_ops", "holds no op library", tmp_path)


@pytest.mark.long("checker")
def test_environment_and_project(site, tmp_path):
    def libraries(folder):
        found = json.loads(succeed(*COMMAND, "--json", folder))
        return {each["file"].partition("/")[0] for each in found["libraries"] if each["loaded"]}

    project = tmp_path / "project"
    environment_with(project / "venv", site / "segmentation_ops")
    assert libraries(project / "venv") == libraries(project) == {"segmentation_ops"}
    shutil.copytree(site / "scale", project / "scale")
    assert libraries(project) == {"scale"}

    (project / "venv/bin/python").unlink()
    (project / "venv/bin/python").symlink_to(shutil.which("false"))
    assert "problem (toolchain)" in fail(*COMMAND, project / "venv")
    assert "portable, not loaded" in succeed(*COMMAND, project / "venv", "--read-only")
