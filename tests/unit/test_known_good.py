"""No new release of another package reaches an environment that the tool makes."""

import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.commands import succeed
from tests.support.repository import PROJECT, ROOT
from tfop import backend
from tfop.base.errors import UserError
from tfop.environments import known_good, tools, workspace
from tfop.environments.python import Environment, _index_of_pip, cached_python
from tfop.project import Project
from tfop.project.settings import Settings
from tfop.project.supported import PORTABLE
from tfop.release import steps
from tfop.wheel import metadata

PYTHON = "{}.{}".format(*sys.version_info)
TENSORFLOW = f"tensorflow=={PORTABLE[-1]}.*"
GOOD = known_good.newest([f"tensorflow {PORTABLE[-1]}"], PYTHON)
NEXT = "999"
NEEDS = ("numpy", "ml_dtypes")


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The installers see only these empty wheels. Each package has had a release overnight."""
    folder = tmp_path / "index"
    folder.mkdir()
    releases = [("tensorflow", f"{PORTABLE[-1]}.0", NEEDS), ("tf_nightly", NEXT, NEEDS)]
    releases += [("numpy", GOOD["numpy"], ()), ("ml_dtypes", GOOD["ml-dtypes"], ())]
    releases += [(name, NEXT, ()) for name in (*NEEDS, "pillow")]
    releases += [("modern", "1", [f"ml_dtypes>={NEXT}"])]
    for name, version, needs in releases:
        info = f"{name}-{version}.dist-info"
        fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        fields += [f"Requires-Dist: {each}" for each in needs]
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "")
            wheel.writestr(f"{info}/METADATA", "\n".join(fields))
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", f"{name}.py,,\n{info}/METADATA,,\n{info}/RECORD,,\n")
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{folder}']\n")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))


def installed(python):
    infos = python.parents[1].glob("lib/*/site-packages/*.dist-info")
    return dict(info.stem.split("-") for info in infos)


@pytest.mark.parametrize(
    ("requirements", "expected"),
    [
        ([TENSORFLOW, "pillow"], {"numpy": GOOD["numpy"], "pillow": NEXT}),
        ([TENSORFLOW, f"numpy>={NEXT}"], {"numpy": NEXT, "ml_dtypes": GOOD["ml-dtypes"]}),
        ([TENSORFLOW, "modern"], {"numpy": GOOD["numpy"], "ml_dtypes": NEXT}),
        (["tf-nightly"], {"tf_nightly": NEXT, "numpy": GOOD["numpy"], "ml_dtypes": NEXT}),
    ],
    ids=["the author's are free", "the author's bound wins", "so does a package's", "the nightly"],
)
def test_environment_of_a_tensorflow(index, tmp_path, monkeypatch, requirements, expected):
    (tmp_path / "a b").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a b"))
    python = Environment(PROJECT, tmp_path / "env").ensure(*requirements)
    assert expected.items() <= installed(python).items()


def test_conflict_that_no_bound_causes_is_reported(index, tmp_path):
    with pytest.raises(UserError, match="modern"):
        Environment(PROJECT, tmp_path / "env").ensure(TENSORFLOW, "modern", "ml_dtypes<9")


def test_cached_environment_follows_the_table(index, tmp_path, monkeypatch):
    assert installed(cached_python(Project(tmp_path), PYTHON, TENSORFLOW))["numpy"] == GOOD["numpy"]
    monkeypatch.setattr(known_good, "newest", lambda *_: {"numpy": NEXT})
    assert installed(cached_python(Project(tmp_path), PYTHON, TENSORFLOW))["numpy"] == NEXT


def test_setup_bounds_tensorflows_packages_and_yields_to_the_author(
    index, tmp_path, capsys, monkeypatch
):
    (tmp_path / "pyproject.toml").write_text('[tool.tfop]\ndependencies = ["modern"]\n')
    monkeypatch.setattr(workspace, "_add_tools", lambda *_: None)
    venv = Environment(Project(tmp_path), tmp_path / ".venv")

    def set_up():
        versions = installed(workspace.set_up_python(Project(tmp_path)))
        return versions["numpy"], versions["ml_dtypes"]

    assert set_up() == (GOOD["numpy"], NEXT)
    assert "note: the requirements rule out ml-dtypes" in capsys.readouterr().out
    assert set_up() and not capsys.readouterr().out

    # This is a .venv that was made before the table had this bound.
    venv.install(f"numpy=={NEXT}")
    (venv.folder / "receipts/requirements").unlink()
    assert set_up() == (GOOD["numpy"], NEXT)


def test_uv_asks_the_mirror_that_pip_asks(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://example.org/simple")
    assert _index_of_pip.__wrapped__() == {"UV_INDEX_URL": "https://example.org/simple"}


def test_release_workflow_installs_the_same_versions(index, tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.tfop]\ntest-dependencies = ["modern"]\n')
    kit = tmp_path / "kit"
    kit.mkdir()
    (kit / "requirements.txt").write_text("modern\n")
    monkeypatch.setattr(steps, "_RUNNERS_PYTHON", PYTHON)
    steps._bound_runners(Project(tmp_path), f"{PORTABLE[-1]}.*", kit)
    python = Environment(PROJECT, tmp_path / "env").ensure()
    pip = (sys.executable, "-m", "pip", "--python", python)
    succeed(*pip, "install", "tensorflow", "-r", kit / "requirements.txt")
    assert {"numpy": GOOD["numpy"], "ml_dtypes": NEXT}.items() <= installed(python).items()


def test_pip_builds_with_known_versions_and_never_disowns_what_it_installed(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(backend, "_python_of_the_target", lambda: None)
    monkeypatch.setattr(backend.packages, "_installed", lambda: {"packaging": NEXT})
    required = list(map(Requirement, backend.get_requires_for_build_wheel()))
    bounded = {each.name for each in required if NEXT not in each.specifier}
    assert bounded >= {"numpy", "protobuf"}
    assert not {"packaging", "twine"} & bounded


def test_pip_builds_in_another_environment_if_its_own_numpy_is_too_new(index, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(backend, "_python_of_the_target", lambda: None)
    monkeypatch.setattr(backend.packages, "_installed", lambda: {"numpy": NEXT})
    assert not [each for each in backend.get_requires_for_build_wheel() if "tensorflow" in each]
    monkeypatch.setattr(Project, "settings", lambda _, keep_saved, python: Settings(python))
    monkeypatch.setattr(
        backend.building, "wheel_contents", lambda _, __, settings: installed(Path(settings.python))
    )
    assert backend._build_ops(PROJECT)["numpy"] == GOOD["numpy"]


def test_only_the_copy_that_python_imports_counts(tmp_path, monkeypatch):
    for folder, version in (("first", GOOD["numpy"]), ("second", NEXT)):
        info = tmp_path / folder / f"numpy-{version}.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: numpy\nVersion: {version}\n")
    first, second = str(tmp_path / "first"), str(tmp_path / "second")
    monkeypatch.setattr(sys, "path", [first, *sys.path, second])
    assert backend.packages.has_room_for(TENSORFLOW)


@pytest.mark.parametrize("python", known_good.PYTHONS)
def test_table_has_each_tool_and_tensorflow_within_the_limits(python):
    versions = known_good.newest([known_good.TOOLS], python)
    for each in map(Requirement, [*tools.FOR_AUTHORS, *tools.REQUIREMENTS]):
        if not each.marker or each.marker.evaluate({"python_version": python}):
            assert versions[each.name] in each.specifier, "Run `make known-good`."
    for minor in PORTABLE:
        versions = known_good.newest([f"tensorflow {minor}"], python)
        for limit in map(Requirement, known_good.LIMITS):
            assert versions.get(limit.name, "0") in limit.specifier


@pytest.mark.parametrize(
    ("requirement", "sections"),
    [
        ("tensorflow-cpu==2.16.*", ["tensorflow 2.16"]),
        ("TensorFlow[and-cuda] == 2.19.1", ["tensorflow 2.19"]),
        ("tensorflow>=2.12", [f"tensorflow {PORTABLE[-1]}"]),
        ("tensorflow>=2.16,<2.20", ["tensorflow 2.19"]),
        ("tensorflow==2.99.*", [known_good.LATER]),
        ("tensorflow-text==2.19.0", []),
    ],
)
def test_each_tensorflow_has_its_own_versions(requirement, sections):
    assert known_good.tensorflow_sections([requirement]) == sections


@pytest.mark.parametrize(("own", "is_limited"), [("numpy>=1.26", True), ("NumPy>=999", False)])
def test_wheel_keeps_out_what_breaks_tensorflow_unless_it_is_needed(tmp_path, own, is_limited):
    (tmp_path / "pyproject.toml").write_text(
        '[project]\ndynamic = ["dependencies", "optional-dependencies"]\n'
        f'[tool.tfop]\ndependencies = ["{own}"]\n'
    )
    required = metadata.setup_arguments(Project(tmp_path), TENSORFLOW)["install_requires"]
    assert required == [own, TENSORFLOW, *known_good.LIMITS * is_limited]


def test_pip_gives_this_repository_the_packages_of_the_tool():
    assert PROJECT.config.build_requirements == list(tools.REQUIREMENTS)


@pytest.mark.parametrize("python", known_good.PYTHONS)
def test_lower_bounds_of_the_dev_group_can_be_met_on(python):
    known = known_good.newest([known_good.DEVELOPMENT], python)
    for each in map(Requirement, PROJECT.config.document["dependency-groups"]["dev"]):
        lower = (bound for bound in each.specifier if bound.operator == ">=")
        assert all(bound.contains(known[each.name]) for bound in lower), each
