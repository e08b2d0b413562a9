"""CUDA builds, on a machine that needs no GPU."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import debian, versions, wheels
from tests.support.checkout import DATA, bazel_checkout
from tests.support.commands import path_without, succeed
from tests.support.repository import DOWNLOADS, PROJECT, ROOT, environments
from tfop.environments import compilers

LIBRARY = "tensorflow_time_two/python/ops/_time_two_ops.so"
KERNEL = ROOT / "tensorflow_time_two/cc/kernels/time_two_kernels.cu.cc"


@pytest.fixture(scope="module")
def with_cuda(cuda_12):
    return {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": cuda_12, "TF_CUDA_COMPUTE_CAPABILITIES": "7.5"}


@pytest.fixture(scope="module")
def cuda_workspace(workspace, with_cuda):
    output = workspace.succeed("./configure.sh", **with_cuda)
    assert "for compute_75" in output
    assert "warning" not in output
    yield workspace
    workspace.succeed("./configure.sh", "--reset")


@pytest.fixture(scope="module")
def cuda_site(cuda_workspace, tmp_path_factory):
    wheel = cuda_workspace.bazel_wheel(tmp_path_factory.mktemp("wheel"))
    return wheels.install(wheel, tmp_path_factory.mktemp("site"))


def assert_has_its_own_cuda(site):
    assert "GPU kernels: 6" in succeed(sys.executable, "-c", wheels.LIST_GPU_KERNELS, cwd=site)
    assert not re.search(r"\b_*cuda[A-Z]", succeed("nm", "-D", "--undefined-only", site / LIBRARY))


@pytest.mark.long("gpu")
def test_gpu_kernels_are_registered_and_bound_to_their_own_runtime(cuda_site):
    assert_has_its_own_cuda(cuda_site)


@pytest.mark.long("gpu")
def test_cuda_wheel_runs_under_tensorflow_cpu(cuda_site, cpu_python):
    wheels.run_op_tests(cpu_python, cuda_site)


@pytest.mark.long("gpu")
def test_gpu_program_checks_the_kernel_or_says_that_it_needs_a_gpu(cuda_workspace):
    cuda_workspace.assert_checks_or_needs_a_gpu("tensorflow_time_two", "time_two_gpu_check")


@pytest.mark.long("gpu")
def test_copts_reach_the_cpp_compiler(cuda_workspace):
    flags = "copts = ['-fPIC', '-pthread', '-fstack-protector-all', '-DOP_NAME=\\\\\"Host\\\\\"']"
    cuda_workspace.add_op("host", "named_op.cc", f"cuda_srcs = ['k.cu.cc'], {flags}")
    cuda_workspace.write(
        "host/k.cu.cc",
        "__global__ void Kernel(char* out) { *out = OP_NAME[0]; }\nstatic_assert(__SSP_ALL__);\n",
    )
    cuda_workspace.succeed("bazel", "build", "//host:host_py")


@pytest.mark.long("gpu")
def test_kernel_loads_16_bytes_at_once_and_includes_no_tensorflow(cuda_12, tmp_path):
    flags = ["-x", "cu", "-std=c++17", "-DGOOGLE_CUDA", "-arch=sm_80", "-ccbin", "c++"]
    succeed(cuda_12 / "bin/nvcc", *flags, "-ptx", KERNEL, "-o", tmp_path / "kernel.ptx")
    kernels = (tmp_path / "kernel.ptx").read_text().split(".entry")[1:]
    for access in ("ld", "st"):
        wide = rf"{access}\.global\.(v4\.\w32|v2\.\w64)"
        assert sum(bool(re.search(wide, kernel)) for kernel in kernels) == 6


def test_kernel_test_catches_a_missing_bounds_check(workspace):
    kernel = KERNEL.relative_to(ROOT)
    with workspace.edited(kernel, "if (last < size)", "if (last <= size)"):
        output = workspace.fail("bazel", "test", "//tensorflow_time_two:time_two_kernel_test")
    assert "AddressSanitizer" in output


@pytest.mark.long("gpu")
def test_make_builds_with_cuda(checkout, with_cuda):
    output = checkout.succeed("make", "time_two_gpu_only", **with_cuda | {"TF_NEED_CUDA": 0})
    assert "time_two_kernels.cu.cc.o" in output
    assert "with nvcc" not in checkout.succeed("make", "time_two_op", **with_cuda)
    assert_has_its_own_cuda(checkout.path)


@pytest.mark.long("gpu")
def test_config_cuda_needs_no_second_configure(workspace, cuda_12, tmp_path):
    with bazel_checkout(tmp_path / "checkout") as checkout:
        flags = ["--config=cuda", f"--repo_env=CUDA_TOOLKIT_PATH={cuda_12}"]
        output = checkout.bazel_python(
            "//tensorflow_time_two:time_two_py", wheels.LIST_GPU_KERNELS, *flags
        )
    assert "GPU kernels: 6" in output


@pytest.mark.long("gpu")
def test_nvcc_13_builds_a_portable_op_and_refuses_a_native_one(checkout):
    settings = {"TF_NEED_CUDA": 1, "TF_CUDA_COMPUTE_CAPABILITIES": "sm_90a,sm_100f,12.0"}
    toolkit = compilers.install(PROJECT, "cuda-13")
    output = checkout.succeed("./configure.sh", CUDA_TOOLKIT_PATH=toolkit, **settings)
    assert re.search(r"warning: nvcc is CUDA 13\.\d+, but TensorFlow uses CUDA 12", output)
    assert "native op, which needs CUDA 12" in checkout.fail("make", "time_two_op")
    checkout.succeed("make", "rms_norm_op")
    library = checkout / "examples/rms_norm/python/ops/_rms_norm_ops.so"
    report = checkout.succeed(sys.executable, "-m", "tfop", "doctor", library)
    assert "GPU architectures: sm_90a, sm_100f, compute_120, sm_120\n" in report


def assert_has_gpu_kernels(wheel, site):
    assert_has_its_own_cuda(wheels.install(wheel, site))
    record = json.loads((site / LIBRARY).with_suffix(".json").read_text())
    assert record["architectures"] == ["compute_75", "sm_75"]


@pytest.mark.long("gpu")
def test_tool_provides_the_toolkit(tmp_path):
    settings = {"TF_NEED_CUDA": 1, "TF_CUDA_COMPUTE_CAPABILITIES": "7.5"}
    path, settings["PYTHON_BIN_PATH"] = path_without(tmp_path / "bin", "nvcc"), sys.executable
    with bazel_checkout(tmp_path / "checkout", PATH=path, **settings) as checkout:
        checkout.variables["PATH"] = path
        assert "CUDA_TOOLKIT_PATH" not in (checkout / ".tf_configure.bazelrc").read_text()
        assert_has_gpu_kernels(checkout.bazel_wheel(tmp_path / "wheel"), tmp_path / "site")
        assert "downloads/cuda-12" in checkout.succeed("make", "rms_norm_op")


@pytest.mark.long("gpu")
def test_tool_provides_a_compiler_that_nvcc_takes_on_debian_13(checkout, tmp_path):
    """CUDA 12 clashes with its glibc. It gets this machine's certificates, as a proxy may need."""
    root, folders = debian.with_compilers(), {tmp_path, DOWNLOADS, ROOT, Path(sys.base_prefix)}
    script = "cd $0; ./configure.sh; bazel build :build_pip_pkg; bazel-bin/build_pip_pkg out"
    script += "; grep spare-compiler bazel-checkout/external/local_config_cuda/cuda/config.bzl"
    inside = debian.inside(root, *sorted(folders), "/etc/ssl/certs")
    settings = {"TF_NEED_CUDA": 1, "TF_CUDA_COMPUTE_CAPABILITIES": "7.5", "HOME": tmp_path}
    checkout.succeed(
        *inside, "sh", "-ec", f"trap 'bazel shutdown' 0; {script}", checkout.path, **settings
    )
    (wheel,) = (checkout / "out").glob("*.whl")
    record = json.loads(wheels.contents(wheel)[LIBRARY.replace(".so", ".json")])
    assert record["architectures"] == ["compute_75", "sm_75"]


@pytest.mark.long("gpu")
@pytest.mark.parametrize("minor", [versions.OLDEST, versions.MINOR])
def test_gpu_kernel_helper_builds_and_leaves_tensorflow_untouched(minor, with_cuda, tmp_path):
    python = environments.cached("3.10", f"tensorflow=={minor}.*")
    include = next(python.parents[1].glob("lib/*/site-packages/tensorflow/include"))
    before = sorted(include.rglob("*"))
    with bazel_checkout(tmp_path / "checkout", PYTHON_BIN_PATH=python, **with_cuda) as checkout:
        checkout.add_op("helper", "version_op.cc", "cuda_srcs = ['helper_kernel.cu.cc']")
        shutil.copy(DATA / "helper_kernel.cu.cc", checkout / "helper")
        checkout.succeed("bazel", "build", "//helper:helper_py")
    assert sorted(include.rglob("*")) == before
