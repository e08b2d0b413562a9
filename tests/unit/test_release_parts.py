"""The parts of a release that need no build."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from tests.support.repository import PROJECT
from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.commands import test as test_command
from tfop.project import Project, versions
from tfop.project.contents import Contents
from tfop.project.toolkits import Identity
from tfop.release import steps
from tfop.release.merge import merge
from tfop.release.trials import Result


@settings(derandomize=True, database=None)
@given(st.sets(st.integers(16, 30), min_size=1), st.integers(0, 3))
def test_requirement_admits_exactly_the_versions(minors, patch):
    specifier = Requirement(versions.admitting("tf", [f"2.{n}" for n in minors])).specifier
    assert {n for n in range(40) if f"2.{n}.{patch}" in specifier} == minors
    assert "3.0.0" not in specifier


def test_nightly_is_required_exactly():
    nightly = Identity("2.23.0-dev20261201", "tf-nightly")
    assert versions.requirement([nightly]) == "tf-nightly==2.23.0.dev20261201"


def test_wheel_for_releases_and_a_nightly_requires_the_releases():
    release = Identity("2.22.1", "tensorflow")
    nightly = Identity("2.23.0-dev20261201", "tf-nightly")
    assert versions.requirement([release, nightly]) == "tensorflow==2.22.*"


def test_versions_sort_with_the_newest_nightly_last_and_each_has_its_requirement():
    listed = versions.checked(PROJECT, ["nightly", "2.23.0.dev20261201", "2.22"], "It")
    assert list(map(versions.installing, [*listed, "2.19.1"])) == [
        *("tensorflow==2.22.*", "tf-nightly==2.23.0.dev20261201", "tf-nightly"),
        "tensorflow==2.19.1",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tensorflow": "newest"}, "--tensorflow holds 'newest'. Name a minor version"),
        ({"tensorflow": "2.12"}, "but 2.16 or later is needed"),
        ({"tensorflow": "nightly", "python": "3"}, "--python is '3'"),
        ({"tensorflow": "nightly", "op": "absent"}, "absent"),
        ({"python": "3.12"}, "--python goes with --tensorflow"),
    ],
)
def test_bad_request_for_another_tensorflow_is_refused_at_once(options, message, capsys):
    with pytest.raises(UserError, match=message):
        test_command.run(
            PROJECT, **dict.fromkeys(["op", "tensorflow", "python", "config"]) | options
        )
    assert not capsys.readouterr().out


def assert_release_is_refused(project, message, folder="artifacts"):
    with pytest.raises(UserError, match=message):
        steps.release(project, Path(folder), "3.12")


@pytest.fixture(autouse=True)
def no_packing(monkeypatch):
    """Each refusal must come before the first step of a release."""
    monkeypatch.setattr(steps, "build_sdist", lambda *_: pytest.fail("The release has begun."))
    for variable in ("PLATFORMS", "TF_VERSIONS"):
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("TF_VERSIONS", "2.19.1", "Name a minor version"),
        ("TF_VERSIONS", "2.15", "2.16 or later"),
        ("TF_VERSIONS", "$(id)", "TF_VERSIONS holds"),
        ("PLATFORMS", "linux-x86_64 windows-x86_64", "cannot be built for windows-x86_64: Ten"),
        ("PLATFORMS", "macos-arm64", "native op, which cannot be built for macos-arm64: it would"),
        ("PLATFORMS", "linux-x86_64,win64", "PLATFORMS holds 'win64'. Use one or more of: linux-"),
    ],
)
def test_bad_variable_of_a_release_is_refused(variable, value, message, monkeypatch):
    monkeypatch.setenv(variable, value)
    assert_release_is_refused(PROJECT, message)


@pytest.mark.parametrize(
    ("value", "message"),
    [("[]", "holds nothing"), ('["macos-arm64"]', "native op"), ('"macos-arm64"', "a list")],
)
def test_platforms_in_pyproject_count_as_the_variable_does(checkout, value, message):
    checkout.replace("pyproject.toml", "[tool.tfop]\n", f"[tool.tfop]\nplatforms = {value}\n")
    assert_release_is_refused(Project(checkout.path), message)


def test_system_in_place_of_the_folder_is_refused():
    assert_release_is_refused(PROJECT, "set PLATFORMS=windows-x86_64", folder="windows-x86_64")


def test_package_from_conda_forge_is_refused_for_another_system(checkout, monkeypatch):
    checkout.ship_only("//examples/zstd_strings:zstd_py")
    monkeypatch.setenv("PLATFORMS", "linux-aarch64")
    assert_release_is_refused(Project(checkout.path), "zstd needs @cc_packages//:zstd")


def test_newer_tag_is_refused():
    steps.check_tag(Path("a-1-py3-none-manylinux_2_24_x86_64.manylinux_2_34_x86_64.whl"))
    with pytest.raises(UserError, match="manylinux_2_34_x86_64, but a release must be"):
        steps.check_tag(Path("a-1-py3-none-manylinux_2_34_x86_64.whl"))


@pytest.mark.parametrize("as_dependency", [False, True])
def test_library_that_the_loader_cannot_choose_is_refused(tmp_path, as_dependency):
    builds = []
    for version in ("2.16.0", "2.22.0"):
        library = tmp_path / version / "libplain.so"
        library.parent.mkdir()
        library.write_text(version)
        if as_dependency:
            builds.append(Contents({}, [Identity(version)], [library]))
        else:
            builds.append(Contents({Path("x/libplain.so"): library}, [Identity(version)]))
    with pytest.raises(UserError, match=r"libplain.so differs in the build against .* 2\.22"):
        merge(builds)


def test_error_of_a_child_keeps_one_prefix():
    with pytest.raises(UserError, match=r"^bad$"):
        run(["sh", "-c", "echo error: bad; exit 1"], "", quiet=True)


@pytest.mark.parametrize("needs_bazel", [False, True])
def test_failing_sdist_stops_a_release(checkout, needs_bazel):
    if needs_bazel:
        checkout.append(".bazelrc", "build --features=thin_lto\n")
    failing = SimpleNamespace(run=lambda *_: Result("2.22", "3.12", False, "", "It broke."))
    with pytest.raises(UserError, match=r"It broke\.\nThe sdist fails") as caught:
        steps._try_sdist(Project(checkout.path), failing, Path("x.tar.gz"), "2.22", None)
    assert ("pip builds it with Bazel" in str(caught.value)) == needs_bazel
