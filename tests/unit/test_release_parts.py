"""The parts of a release that need no build."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from tests.support.commands import fail
from tests.support.repository import PROJECT
from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.project import Project, versions
from tfop.project.contents import Contents
from tfop.project.toolkits import Identity
from tfop.release.merge import merge
from tfop.release.steps import _try_sdist, check_tag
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
        (["--tensorflow", "newest"], "--tensorflow holds 'newest'. Name a minor version"),
        (["--tensorflow", "2.12"], "but 2.16 or later is needed"),
        (["--tensorflow", "nightly", "--python", "3"], "--python is '3'"),
        (["--tensorflow", "nightly", "absent"], "absent"),
        (["--python", "3.12"], "--python goes with --tensorflow"),
    ],
)
def test_bad_request_for_another_tensorflow_is_refused_before_any_download(options, message):
    output = fail(sys.executable, "-m", "tfop", "test", *options, cwd=PROJECT.root)
    assert message in output and "Installing" not in output


def test_newer_tag_is_refused():
    check_tag(Path("a-1-py3-none-manylinux_2_24_x86_64.manylinux_2_34_x86_64.whl"))
    with pytest.raises(UserError, match="manylinux_2_34_x86_64, but a release must be"):
        check_tag(Path("a-1-py3-none-manylinux_2_34_x86_64.whl"))


@pytest.mark.parametrize("as_dependency", [False, True])
def test_library_that_the_loader_cannot_choose_is_refused(tmp_path, as_dependency):
    builds = []
    for version in ("2.16.0", "2.22.0"):
        library = tmp_path / version / "libplain.so"
        library.parent.mkdir()
        library.write_text(version)
        files = {} if as_dependency else {Path("x/libplain.so"): library}
        builds.append(Contents(files, [Identity(version)], [library] * as_dependency))
    with pytest.raises(UserError, match=r"libplain.so differs in the build against .* 2\.22"):
        merge(builds)


def test_error_of_a_child_keeps_one_prefix():
    with pytest.raises(UserError, match=r"^bad$"):
        run(["sh", "-c", "echo error: bad; exit 1"], "", quiet=True)


@pytest.mark.full
def test_version_that_does_not_exist_names_the_setting(checkout):
    output = checkout.fail("python", "-m", "tfop", "release", TF_VERSIONS="2.99")
    assert "no TensorFlow 2.99 for Python 3.12, leave it out of TF_VERSIONS" in output
    assert not list((checkout / ".tfop/release").glob("*2.99*/"))


@pytest.mark.parametrize("needs_bazel", [False, True])
def test_failing_sdist_stops_a_release(checkout, needs_bazel):
    checkout.append(".bazelrc", "build --features=thin_lto\n" * needs_bazel)
    failing = SimpleNamespace(run=lambda *_: Result("2.22", "3.12", False, "", "It broke."))
    with pytest.raises(UserError, match=r"It broke\.\nThe sdist fails") as caught:
        _try_sdist(Project(checkout.path), failing, Path("x.tar.gz"), "2.22", None)
    assert ("pip builds it with Bazel" in str(caught.value)) == needs_bazel
