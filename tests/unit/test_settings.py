"""A setting holds until it is changed, and one that would be ignored is refused."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.checkout import Checkout, Folder
from tests.support.commands import script
from tests.support.repository import ROOT
from tfop import backend
from tfop.base.errors import UserError
from tfop.commands import configure
from tfop.project import Project, config, given_variables, ops, sdk
from tfop.project.settings import VARIABLES
from tfop.project.toolkits import TensorFlow
from tfop.release import platforms
from tfop.scaffold import starters


@pytest.fixture
def variables(monkeypatch):
    """Sets these of the tool's variables, and no others."""

    def only(**values):
        for name in (*VARIABLES, "PLATFORMS", "TF_VERSIONS"):
            monkeypatch.delenv(name, raising=False)
        for name, value in values.items():
            monkeypatch.setenv(name, str(value))

    only()
    return only


@pytest.fixture
def configured(tmp_path, monkeypatch, variables):
    """Runs `configure` with the probes replaced, and returns what a build would then use."""
    project = Project(tmp_path)
    (tmp_path / ".bazelversion").write_text("7.7.1\n")
    monkeypatch.setattr(Project, "tensorflow", lambda _, s, __: TensorFlow(None, s.python))
    monkeypatch.setattr(
        Project,
        "cuda",
        lambda _, s, __: SimpleNamespace(toolkit=s.cuda_toolkit or "/found", lacks=""),
    )
    monkeypatch.setattr(configure, "summary", lambda *_: "")

    def run(active="first", *, keep=False, reset=False, **values):
        variables(PATH=script(tmp_path / active / "python").parent, **values)
        configure.run(project, keep, reset)
        variables()
        return project.settings(keep_saved=True, python=Path)

    return run


def test_cuda_holds_until_it_is_changed(configured, tmp_path):
    first = configured(TF_NEED_CUDA=1, CUDA_TOOLKIT_PATH="/mine", TF_CUDA_COMPUTE_CAPABILITIES=7.5)
    assert first.cuda and configured() == configured() == first
    assert "build --config=cuda" in Project(tmp_path).bazelrc.read_text()
    assert not configured(TF_NEED_CUDA=0).cuda and not configured().cuda
    assert configured(TF_NEED_CUDA=1) == first
    again = configured(reset=True)
    assert (again.cuda, again.cuda_toolkit, again.compute_capabilities) == (False, "", "")


def test_named_python_holds_and_one_that_was_found_follows_the_active_one(configured, tmp_path):
    def name(settings):
        return Path(settings.python).parent.name

    assert name(configured("first")) == name(configured("second", keep=True)) == "first"
    assert name(configured("second")) == "second"
    configured(PYTHON_BIN_PATH=script(tmp_path / "named/python"))
    assert name(configured(keep=True)) == name(configured("second")) == "named"
    assert name(configured(reset=True)) == "first"


def test_pip_builds_with_the_saved_cuda_for_its_own_python(configured, tmp_path, monkeypatch):
    configured(TF_NEED_CUDA=1, CUDA_TOOLKIT_PATH="/mine", PYTHON_BIN_PATH="/bin/sh")
    monkeypatch.setattr(backend, "_has_ops", lambda _: True)
    monkeypatch.setattr(backend, "_python_of_the_target", lambda: sys.executable)
    monkeypatch.setattr(backend, "why_bazel_is_needed", lambda *_, **__: None)
    monkeypatch.setattr(backend.building, "wheel_contents", lambda _, __, settings: settings)
    used = backend._build_ops(Project(tmp_path))
    assert (used.cuda, used.cuda_toolkit, used.python) == (True, "/mine", sys.executable)


def read_config(folder, text):
    (folder / "pyproject.toml").write_text(text)
    return config.Config.read(folder / "pyproject.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tool.tf-op]", "[tool.tf-op]. Did you mean [tool.tfop]?"),
        ("[tool.TFOP]\nx = 1", "Did you mean [tool.tfop]?"),
        ("[tool.tfpo]\ndependencies = []", "Did you mean [tool.tfop]?"),
        ("[tfop]\ndependencies = []", "Did you mean [tool.tfop]?"),
        ("[tool-tfop]", "Did you mean [tool.tfop]?"),
        ("[tools.tfop]", "[tools]. Did you mean [tool]?"),
        ("[dependency-group]\ndev = []", "Did you mean [dependency-groups]?"),
        ("[tool.ruff]\ncc-packages = []", "under [tool.ruff]. Move it under [tool.tfop]"),
        ("[project]\nplatforms = []", "under [project]. Move it"),
        ("op-namespace = 'A'", "before the first table. Move it"),
        ("[tool.tfop]\nplatform = []", "Did you mean platforms?"),
        ("[tool.tfop]\nplatforms = ['windows-x86-64']", "Did you mean windows-x86_64?"),
        ("[tool.tfop]\ntensorflow-dependency = 'extras'", "Did you mean extra?"),
    ],
)
def test_misspelling_in_pyproject_is_refused(tmp_path, text, message):
    with pytest.raises(UserError) as refusal:
        read_config(tmp_path, text)
    assert message in str(refusal.value)


def test_other_tools_tables_and_each_platform_pass(tmp_path):
    others = "[tool.tox]\ndependencies = []\n[tool.top]\nx = 1\n[tool.pixi]\nplatforms = []\n"
    found = read_config(tmp_path, f"{others}[tool.tfop]\nplatforms = {list(platforms.ALL)}")
    assert found.platforms == list(config.PLATFORMS)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("lite = 'False'", "BUILD:1: 'False' must be True or False"),
        ("jax = [False]", "must be True or False"),
        ("abi = 'protable'", "Did you mean portable?"),
        ("cuda_src = []", "Did you mean cuda_srcs?"),
    ],
)
def test_misspelling_in_a_build_file_is_refused(tmp_path, argument, message):
    Folder(tmp_path).write("x/BUILD", f"custom_op(name = 'x', {argument})")
    with pytest.raises(UserError, match=message):
        ops.Workspace(tmp_path).find("x")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("settings") / "checkout")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("test CONFIG=assan", "Did you mean asan?"),
        ("zero_out_test CONFIG=assan", "Did you mean asan?"),
        ("zero_out_test config=asan", "no variable config. Did you mean CONFIG?"),
        ("release PLATFORM=windows-x86_64", "no variable PLATFORM. Did you mean PLATFORMS?"),
        ("release TF_VERSION=2.21", "Did you mean TF_VERSIONS?"),
        ("docker-release PLATFORMS=mac-arm64", "Did you mean macos-arm64?"),
        ("zero_out_op CONFIG=asan", "does not read CONFIG. These do: `make test`, "),
        ("demo CXXFLAGS=-DFAST", "does not read CXXFLAGS"),
        ("pip_pkg PLATFORMS=windows-x86_64", "does not read PLATFORMS"),
    ],
)
def test_make_variable_that_would_be_ignored_is_refused(clone, arguments, message):
    assert message in clone.fail("make", "--assume-old=setup", *arguments.split())


def test_variables_of_the_author_and_of_other_programs_pass(clone):
    theirs = ("PYTHONPATH=.", "CUDA_VISIBLE_DEVICES=", "PLATFORM=mine")
    with clone.edited("Makefile", "op: zero_out_op", "mine: clean\n\t@echo on $(PLATFORM)"):
        assert "on mine" in clone.succeed("make", "mine", *theirs)


def test_misspelt_variable_in_the_environment_is_refused(tmp_path, variables, monkeypatch):
    monkeypatch.setattr(os, "environ", {"PLATFORM": "linux/amd64", "TF_NEED_ROCM": "0"})
    given_variables.check(tmp_path, "release")
    for name, value, meant in [
        ("PLATFORM", "macos-arm64", "PLATFORMS"),
        ("TF_NEEDS_CUDA", "1", "TF_NEED_CUDA"),
    ]:
        os.environ[name] = value
        with pytest.raises(UserError, match=f"{name} is set.* Did you mean {meant}"):
            given_variables.check(tmp_path, "release")
        os.environ[meant] = ""
        given_variables.check(tmp_path, "release")


def test_make_test_in_a_clone_gives_bazel_the_config(checkout):
    (checkout / ".venv").unlink()
    script(checkout / ".venv/bin/bazel", 'echo "bazel got: $*"')
    make = ("make", "--assume-old=setup", "test")
    assert "bazel got: test --config=asan //..." in checkout.succeed(*make, "CONFIG=asan")
    assert "--config" in checkout.succeed(*make, "--dry-run", CONFIG="tsan")
    assert "--config" not in checkout.succeed(*make, "--dry-run", CONFIG="/etc/another.conf")


def test_old_tool_in_the_venv_does_not_serve_a_new_pin(tmp_path):
    folder = Folder(tmp_path)
    folder.write("tf/tfop.sh", starters.files()["tf/tfop.sh"].decode())
    folder.write("pyproject.toml", '# "tfop @ not"\nrequires = ["tfop @ git+URL@one"]')
    Project(tmp_path).with_sdk()
    assert sdk.pin_of(tmp_path / ".tfop/sdk") == "tfop @ git+URL@one"
    (tmp_path / ".venv").symlink_to(ROOT)
    Project(tmp_path).with_sdk()
    folder.replace("pyproject.toml", "@one", "@two")
    with pytest.raises(UserError, match="Run `make setup`"):
        Project(tmp_path).with_sdk()


def test_bazel_stops_at_a_new_pin_until_the_sdk_follows(created):
    build = ("bazel", "build", "--nobuild", "//my_op:my_op_py")
    created.succeed(*build)
    old = (created / ".tfop/tool/pin").read_text()
    new = old.replace("file:///", "file://localhost/")
    try:
        with created.edited("pyproject.toml", old, new):
            assert "is not a copy of that tool. Run `make setup`" in created.fail(*build)
            with created.edited(".tfop/tool/pin", old, new):  # As tf/tfop.sh would install it.
                created.succeed("sh", "tf/tfop.sh", "sdk")
                created.succeed(*build)
    finally:
        created.succeed("sh", "tf/tfop.sh", "sdk")
