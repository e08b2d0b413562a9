"""doctor, on Keras files, frozen graphs and folders that hold TensorFlow."""

import json
import os
import shutil
import sys
import sysconfig
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import fail, succeed
from tests.support.repository import ROOT
from tfop.doctor.installed import Installed
from tfop.doctor.keras_files import read_configs
from tfop.doctor.keras_objects import references
from tfop.doctor.report import Refusal

DOCTOR = (sys.executable, ROOT / "tfop/__main__.py", "doctor")
SEGMENTATION = ["Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"]


@pytest.fixture(scope="module")
def models(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    succeed(
        sys.executable,
        ROOT / "tests/ops/cases/doctor_models.py",
        "keras",
        cwd=folder,
        PYTHONPATH=site,
    )
    return folder


def report(run, path, site, *options):
    output = run(*DOCTOR, "--json", path, *options, cwd=path.parent, PYTHONPATH=site)
    found = json.loads(output)
    for problem in found["problems"]:
        assert f"`{problem['cause']}`" in (ROOT / "docs/how-to/troubleshooting.md").read_text()
    return found


def leads(found):
    return {each["name"]: (each["evidence"], *each["packages"]) for each in found["custom_objects"]}


def cause(path, site=""):
    (problem,) = report(fail, path, site)["problems"]
    return problem["cause"]


def test_keras_file_leads_to_op_packages(models, site):
    found = report(succeed, models / "custom.keras", site)
    assert leads(found) == {
        "acme>Local": (None,),
        "twice": ("name", "scale"),
        "writer": (None,),
        "Pool": ("import", "segmentation_ops"),
    }
    assert found["custom_objects"][-1]["packages"] == {"segmentation_ops": SEGMENTATION}
    assert "holds no graph" in found["conclusion"] and not (models / "ran").exists()


@pytest.mark.full
def test_hdf5_file_has_no_modules(models, site):
    output = succeed(*DOCTOR, models / "custom.h5", cwd=models, PYTHONPATH=site)
    assert "lambda in twice: by a name, it seems to use scale\n  scale has Scale" in output
    assert "class Pool: the file does not say where its code is" in output
    assert "needs no custom op" in report(succeed, models / "plain.h5", site)["conclusion"]


@pytest.mark.full
def test_layer_of_an_op_package_and_of_a_missing_one(models, site, tmp_path):
    with zipfile.ZipFile(models / "custom.keras") as archive:
        archive.extractall(tmp_path / "model")
    assert cause(tmp_path / "model", site) == "missing_module"
    config = tmp_path / "model/config.json"
    config.write_text(config.read_text().replace('"vision"', '"segmentation_ops.python"'))
    found = report(succeed, tmp_path / "model", site)
    assert leads(found)["Pool"] == ("module", "segmentation_ops")


@pytest.mark.full
def test_files_of_keras_2(site, tmp_path):
    target = ("--python", sys.executable, "--no-deps", "--target", tmp_path / "old")
    succeed(sys.executable, "-m", "uv", "pip", "install", *target, "tf-keras")
    path = f"{site}:{tmp_path / 'old'}"
    program = (sys.executable, ROOT / "tests/ops/cases/doctor_models.py", "tf_keras")
    succeed(*program, cwd=tmp_path, PYTHONPATH=path, TF_USE_LEGACY_KERAS=1)
    for suffix in ("h5", "keras"):
        found = report(succeed, tmp_path / f"custom.{suffix}", site, "--import", "scale")
        assert found["custom_ops"] == [{"name": "Scale", "nodes": 1, "kernel": "scale"}]
        assert leads(found)["twice"] == ("name", "scale")
        assert "no custom op" in report(succeed, tmp_path / f"plain.{suffix}", site)["conclusion"]
    assert leads(report(succeed, tmp_path / "custom.h5", ""))["scale"] == (None,)


@pytest.mark.parametrize(
    "name",
    ["frozen.pb", *(pytest.param(n, marks=pytest.mark.full) for n in ("text.pb", "frozen.meta"))],
)
def test_frozen_graph(models, site, name):
    found = report(fail, models / name, site)
    assert found["custom_ops"] == [{"name": "Scale", "nodes": 2, "kernel": "scale"}]
    assert "--import scale" in found["problems"][0]["fix"]


@pytest.mark.full
def test_text_graph_with_large_weights(models, site, tmp_path):
    node = 'node {\n name: "w"\n op: "Const"\n attr { key: "value" value { tensor {\n%s\n}}}}\n'
    text = (models / "text.pb").read_text()
    (tmp_path / "big.pbtxt").write_text(text + node % ('tensor_content: "' + "\\001" * 2**25 + '"'))
    assert report(succeed, tmp_path / "big.pbtxt", site, "--import", "scale")["custom_ops"]
    (tmp_path / "big.pbtxt").write_text(text + node % "" * 2**19)
    assert cause(tmp_path / "big.pbtxt") == "too_large"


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


@pytest.mark.full
def test_damaged_keras_files(models, tmp_path):
    for name in ("plain.keras", "plain.h5"):
        (tmp_path / name).write_bytes((models / name).read_bytes()[:3000])
        assert cause(tmp_path / name) == "truncated"
    os.truncate(tmp_path / "plain.keras", 100 << 30)
    assert cause(tmp_path / "plain.keras") == "truncated"
    assert cause(models / "plain.weights.h5") == "no_ops"


@pytest.mark.full
def test_damaged_graphs(models, tmp_path):
    halves = [(models / name).read_bytes()[:333] for name in ("frozen.pb", "text.pb")]
    for content in (*halves, b"", b"words", (models / "plain.h5").read_bytes()):
        (tmp_path / "bad.pb").write_bytes(content)
        assert cause(tmp_path / "bad.pb") == "truncated"
    os.truncate(tmp_path / "bad.pb", 100 << 30)
    assert cause(tmp_path / "bad.pb") == "too_large"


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


def test_environment_with_no_op_package(tmp_path):
    site = environment_with(tmp_path / "env")
    for folder in (site, tmp_path / "env"):
        assert "has custom ops" in report(succeed, folder, "")["conclusion"]
    assert "TensorFlow itself" in fail(*DOCTOR, site / "tensorflow", cwd=tmp_path)
    assert cause(tmp_path) == "no_ops"


@pytest.mark.full
def test_environment_and_project(site, tmp_path):
    def libraries(folder):
        found = report(succeed, folder, "")
        return {each["file"].partition("/")[0] for each in found["libraries"] if each["loaded"]}

    project = tmp_path / "project"
    environment_with(project / "venv", site / "segmentation_ops")
    assert libraries(project / "venv") == libraries(project) == {"segmentation_ops"}
    shutil.copytree(site / "scale", project / "scale")
    assert libraries(project) == {"scale"}

    (project / "venv/bin/python").unlink()
    (project / "venv/bin/python").symlink_to(shutil.which("false"))
    assert cause(project / "venv") == "toolchain"
    assert report(succeed, project / "venv", "", "--read-only")["libraries"]
