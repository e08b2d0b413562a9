"""`make release`."""

import json
import re
import sys
import tarfile

import pytest
from packaging.requirements import Requirement

from tests.support import versions, wheels
from tests.support.checkout import RELEASE, Checkout
from tests.support.commands import fail, succeed
from tests.support.docs import readme_op
from tests.support.releases import assert_manylinux_2_28, python_for, wheel_of
from tests.support.versions import NEWEST, OLDEST

pytestmark = pytest.mark.long("release")

SHIPPED = '"//tensorflow_zero_out:zero_out_py",'
SHARED_LIBRARY = """
cc_binary(name = "libanswer.so", srcs = ["answer.c"], linkshared = True)
cc_library(name = "answer", srcs = ["libanswer.so"])
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """For the oldest and newest, with a portable op, and one that has a shared library."""
    checkout = Checkout(tmp_path_factory.mktemp("release") / "my ops")
    checkout.append("user.bazelrc", "build --copt=-Werror\n")
    checkout.add_op("answers", "library_user_op.cc", "deps = [':answer']")
    checkout.append("answers/BUILD", SHARED_LIBRARY)
    checkout.write("answers/answer.c", "int Answer(void) { return 42; }")
    checkout.add_portable_op("scale", readme_op())
    checkout.replace("BUILD", SHIPPED, f'{SHIPPED} "//answers:answers_py", "//scale:scale_py",')
    checkout.output = checkout.succeed(*RELEASE, f"TF_VERSIONS={NEWEST} {OLDEST}")
    yield checkout
    checkout.remove()


@pytest.fixture(scope="module")
def site(released, tmp_path_factory):
    return wheels.install(wheel_of(released), tmp_path_factory.mktemp("site"))


def test_shows_progress_and_a_table(released):
    assert f"[2/2] Building against TensorFlow {NEWEST}" in released.output
    rows = re.findall(r"(?m)^(2\.\d+)\.\d+ +3\.12 +passed \((\d+) tests; (.*)\)", released.output)
    assert [version for version, _, _ in rows] == [OLDEST, NEWEST]
    assert all(
        int(tests) > 50 and note == "only imported answers, scale" for _, tests, note in rows
    )


def test_requirement_admits_exactly_the_built_versions(released):
    requirement = Requirement(wheels.metadata(wheel_of(released))["Requires-Dist"])
    admitted = [minor for minor in range(10, 30) if f"2.{minor}.1" in requirement.specifier]
    assert (requirement.name, [f"2.{n}" for n in admitted]) == ("tensorflow", [OLDEST, NEWEST])


def test_streams_threads_and_a_shared_library_stay_manylinux(released, site):
    wheel = wheel_of(released)
    assert_manylinux_2_28(wheel)
    (bundled,) = (name for name in wheels.contents(wheel) if ".libs/" in name)
    assert "libanswer" in bundled
    wheels.assert_holds_no_build_path(wheel, released)
    code = "import answers; print(dir(answers.ops))"
    assert "answer42_caught" in succeed(python_for(OLDEST), "-c", code, cwd=site)


def test_portable_op_is_in_the_wheel_once(site):
    assert list(site.glob("scale/**/*.so")) == [site / "scale/python/ops/_scale_ops.so"]


def test_saved_model_of_the_oldest_runs_on_the_newest(site, tmp_path):
    wheels.assert_saved_model_moves(site, tmp_path, python_for(OLDEST), python_for(NEWEST))


def test_version_in_between_is_told_which_builds_there_are(site):
    code = "import tensorflow as tf; tf.__version__ = '2.19.1'; import tensorflow_time_two"
    output = fail(sys.executable, "-c", code, cwd=site)
    assert f"has builds for TensorFlow {OLDEST} and {NEWEST}, but 2.19.1 is installed" in output


def test_sdist_that_only_bazel_can_build_is_tried_and_published(released):
    assert "The sdist works" in released.output
    assert len(list((released / "artifacts").glob("*.tar.gz"))) == 1


def test_each_versions_environment_is_freed(released):
    assert not list((released / ".tfop/release").glob("*/pyvenv.cfg"))


def test_new_project_releases_a_tried_sdist_and_records_its_draft(tool, tmp_path):
    project = tool.create(tmp_path / "acmé")
    project.succeed("tfop", "new", "my_op", "--package", "acme.ops")
    project.write(".env", "private")
    project.commit()
    project.succeed("git", "rm", "--quiet", "--cached", "acme/ops/cc/my_op.cc")
    assert "The sdist fails" in project.fail(*RELEASE, TF_VERSIONS=NEWEST)
    assert not (project / "artifacts").exists()

    project.commit()
    assert "The sdist works: 3 tests" in project.succeed(*RELEASE, TF_VERSIONS=NEWEST)
    assert "Draft" not in (project / "acme/ops/python/ops/my_op_ops.pbtxt").read_text()
    (sdist,) = (project / "artifacts").glob("*.tar.gz")
    succeed(sys.executable, "-m", "twine", "check", "--strict", sdist, wheel_of(project))
    with tarfile.open(sdist) as archive:
        modes = {member.name.partition("/")[2]: member.mode for member in archive}
    assert {"BUILD", ".bazelrc", "acme/ops/cc/my_op.cc", "tf/tfop.sh"} <= modes.keys()
    assert modes["configure.sh"] & 0o100
    assert not [name for name in modes if name.startswith((".env", ".venv", ".tfop", "user."))]
    project.remove()


def test_failing_test_leaves_the_earlier_release_alone(released):
    before = {path: path.read_bytes() for path in (released / "artifacts").iterdir()}
    with released.edited("tensorflow_zero_out/python/ops/zero_out_ops.py", "int = 0", "int = 1"):
        output = released.fail(*RELEASE, f"TF_VERSIONS={OLDEST}")
    assert re.search(rf"{OLDEST}\.\d+ +3\.12 +FAILED", output)
    assert "test_keeps_the_first_element_by_default" in output
    assert {path: path.read_bytes() for path in (released / "artifacts").iterdir()} == before


def test_version_that_does_not_exist_names_the_setting(checkout):
    output = checkout.fail("python", "-m", "tfop", "release", TF_VERSIONS="2.99")
    assert "no TensorFlow 2.99 for Python 3.12, leave it out of TF_VERSIONS" in output
    assert not list((checkout / ".tfop/release").glob("*2.99*/"))


def test_cuda_release_uses_nvcc_12(checkout, cpu_python, tmp_path):
    variables = {"TF_NEED_CUDA": 1, "TF_VERSIONS": f"{OLDEST} {versions.MINOR}"}
    assert "with CUDA 12" in checkout.succeed(*RELEASE, **variables)
    wheel = wheel_of(checkout)
    assert_manylinux_2_28(wheel)
    site = wheels.install(wheel, tmp_path / "site")
    for record in site.glob("tensorflow_time_two/python/ops/*/*.json"):
        assert json.loads(record.read_text())["ops"] == ["TimeTwo"]
        assert b"cudaLaunchKernel" in record.with_suffix(".so").read_bytes()
    assert "GPU kernels: 6" in succeed(python_for(OLDEST), "-c", wheels.LIST_GPU_KERNELS, cwd=site)
    wheels.run_op_tests(cpu_python, site)
    checkout.remove()
