"""The newest tf-nightly, which is built with libc++."""

import json
import re
import shlex
import shutil
import sys

import pytest

from tests.support import versions, wheels
from tests.support.checkout import DATA, RELEASE, Checkout, bazel_checkout
from tests.support.commands import fail, succeed
from tests.support.docs import blocks
from tests.support.portable_ops import LIBRARY, assert_all_tests_pass
from tests.support.releases import assert_manylinux_2_28, wheel_of
from tests.support.repository import DOWNLOADS, PROJECT, ROOT, environments
from tests.support.tool import assert_square
from tfop.environments import libcxx
from tfop.environments.requirements import of_tests

pytestmark = pytest.mark.long("next")
THROW = "from throwing import ops; print(ops.throwing().numpy())"
THROWN = "b'cleaned, own, cleaned, 1.5, [2,3], 0'"
TIME_TWO = "tensorflow_time_two/python/ops/_time_two_ops.so"


@pytest.fixture(scope="module")
def nightly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nightly") / "env"
    with environments.temporary(folder, "3.12", "tf-nightly", "pip", *of_tests(PROJECT)) as python:
        yield python


@pytest.fixture(scope="module")
def nightly_workspace(nightly, tmp_path_factory):
    folder = tmp_path_factory.mktemp("next") / "my ops"
    with bazel_checkout(folder, PYTHON_BIN_PATH=nightly) as checkout:
        checkout.variables["PYTHON_BIN_PATH"] = nightly
        yield checkout


@pytest.fixture(scope="module")
def clang():
    """conda-forge's, as an author would name it in CXX."""
    libcxx.toolchain(PROJECT)
    return shlex.join([str(DOWNLOADS / "libcxx/bin/clang++"), "--target=x86_64-conda-linux-gnu"])


def doctor(python, *arguments):
    return [sys.executable, ROOT / "tfop/__main__.py", "doctor", "--python", python, *arguments]


def test_bazel_commands_of_the_readme_and_doctor(nightly_workspace, nightly):
    (commands,) = (
        each["text"] for each in blocks("README.md", "sh") if "bazel test" in each["text"]
    )
    assert "2 tests pass" in nightly_workspace.succeed("bash", "-ec", commands)
    wheel = wheel_of(nightly_workspace)
    assert re.fullmatch(r"tf-nightly==2\.\d+\.0\.dev\d+", wheels.metadata(wheel)["Requires-Dist"])
    assert "The toolchain is ready." in nightly_workspace.succeed(*doctor(nightly))
    output = succeed(*doctor(nightly, wheel))
    assert "XLA_CPU_JIT kernels" in output and "works with TensorFlow" in output
    assert "serves that nightly alone" in fail(*doctor(sys.executable, wheel))


def test_every_bazel_test_passes(nightly_workspace):
    assert " tests pass" in nightly_workspace.succeed("bazel", "test", "//...")


def test_cuda_build_links_and_loads(nightly_workspace, nightly, cuda_12, tmp_path):
    cuda = {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": cuda_12, "TF_CUDA_COMPUTE_CAPABILITIES": "7.5"}
    nightly_workspace.succeed("./configure.sh", **cuda)
    try:
        site = wheels.install(nightly_workspace.bazel_wheel(tmp_path), tmp_path / "site")
    finally:
        nightly_workspace.succeed("./configure.sh", "--reset")
    assert "GPU kernels: 6" in succeed(nightly, "-c", wheels.LIST_GPU_KERNELS, cwd=site)
    assert not re.search(r"\b_*cuda[A-Z]", succeed("nm", "-D", "--undefined-only", site / TIME_TWO))
    wheels.run_op_tests(nightly, site)


def test_pip_install(tmp_path):
    source = Checkout(tmp_path / "my ops", with_venv=False)
    with environments.temporary(tmp_path / "env", "3.12", "tf-nightly", "pip") as python:
        source.succeed(python, "-m", "pip", "install", ".")
        wheels.run_op_tests(python, tmp_path)
        assert "\ntensorflow==" not in "\n" + succeed(python, "-m", "pip", "freeze")
    source.remove()


def test_authors_clang_builds_an_op_with_exceptions_and_cuda(nightly, clang, cuda_12, checkout):
    checkout.add_op("throwing", "throwing_op.cc", "cuda_srcs = ['k.cu.cc']")
    shutil.copy(DATA / "cuda_math.cu.cc", checkout / "throwing/k.cu.cc")
    (checkout / ".tfop/downloads").unlink()
    cuda = {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": cuda_12, "TF_CUDA_COMPUTE_CAPABILITIES": "7.5"}
    output = checkout.succeed("make", "throwing_op", PYTHON_BIN_PATH=nightly, CXX=clang, **cuda)
    assert "with nvcc" in output and "conda-forge" not in output and "warning" not in output
    assert THROWN in checkout.succeed(nightly, "-c", THROW)

    library = checkout / "throwing/python/ops/_throwing_ops.so"
    library.with_suffix(".json").unlink()
    assert "problem (cxx_library)" in fail(*doctor(sys.executable, library))


def test_same_portable_file_passes_on_the_nightly_with_its_own_pool(nightly, site):
    output = assert_all_tests_pass(python=nightly, site=site, EXPECTED_POOL="own")
    assert re.search(r"TensorFlow \S+dev", output)
    assert "threads: the library's own pool" in succeed(*doctor(nightly, site / "features"))


def test_portable_op_on_libcxx_has_threads_on_either_library(nightly, tmp_path):
    compiler = shlex.quote(str(libcxx.toolchain(PROJECT)["gcc"]))
    wheel = wheels.portable_wheel(tmp_path, CXX=compiler, PYTHON_BIN_PATH=nightly)
    site = wheels.install(wheel, tmp_path / "site")
    assert b"St3__1" in (site / LIBRARY).read_bytes()
    assert "libstdc++" not in succeed("objdump", "--private-headers", site / LIBRARY)
    for python in (sys.executable, nightly):
        assert_all_tests_pass(python=python, site=site, EXPECTED_POOL="own")


def test_release_holds_a_release_and_the_nightly(tool, nightly, tmp_path):
    project = tool.create(tmp_path / "acme")
    project.succeed("tfop", "new", "my_op")
    project.succeed("tfop", "new", "my_native", "--abi", "native")
    output = project.succeed(*RELEASE, TF_VERSIONS=f"nightly {versions.NEWEST}")
    assert len(re.findall(r"(?m)^2\.\S+ +3\.12 +passed", output)) == 2
    assert "pip install --no-deps" in output
    wheel = wheel_of(project)
    assert_manylinux_2_28(wheel)
    assert wheels.metadata(wheel)["Requires-Dist"] == f"tensorflow=={versions.NEWEST}.*"
    files = wheels.contents(wheel)
    records = [json.loads(files[name]) for name in sorted(files) if name.endswith("_ops.json")]
    libraries = [record["tensorflow"].get("cxx_library") for record in records]
    assert libraries == ["libstdc++", "libc++", None]
    site = wheels.install(wheel, tmp_path / "site")
    for python in (sys.executable, nightly):
        assert_square("my_op.my_op", "my_native.my_native", cwd=site, python=python)
    project.remove()


def test_project_runs_its_tests_on_other_tensorflows(tool, tmp_path):
    project = tool.create(tmp_path / "acme")
    project.succeed("tfop", "new", "my_op")
    project.commit()
    assert "make test-nightly" in (project / ".github/workflows/tests-on-nightly.yml").read_text()
    output = project.succeed("make", "--assume-old=setup", "test-nightly")
    assert re.search(r"2 tests pass(?s:.*)The tests pass on TensorFlow \S+dev\d+", output)

    (commands,) = blocks("docs/how-to/testing.md#other-tensorflow-versions", "sh")[:1]
    assert "tfop test --tensorflow 2.12" in commands["text"]
    assert "pass on TensorFlow 2.12." in project.succeed("tfop", "test", "--tensorflow", "2.12")
    with project.edited("my_op/python/ops/my_op_ops_test.py", "import ", "import absent, "):
        output = project.fail("tfop", "test", "my_op", "--tensorflow", versions.TENSORFLOW)
    assert f"failed on TensorFlow {versions.TENSORFLOW}" in output
    assert not project.succeed("git", "status", "--porcelain")
    assert not (project / ".tf_configure.bazelrc").exists()
    assert not list(project.path.glob(".tfop/other-tensorflow/tensorflow-*"))
    project.remove()
