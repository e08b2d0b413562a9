"""CUDA kernels that the real TensorFlow runs, on the simulated GPU."""

import hashlib
import re
import shutil
import sys

import pytest

from tests.support import gpu, versions
from tests.support.checkout import DATA
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.repository import ROOT, environments

PAGE = "docs/how-to/cuda.md"
SIMULATED = "--config=simulated_gpu"
SEGMENTATION = "//examples/segmentation_ops:segmentation_ops"
TIME_TWO = "//tensorflow_time_two:time_two"
CASES = ROOT / "tests/ops/cases"
FEATURES, EXAMPLES = CASES / "gpu_features.py", CASES / "gpu_examples.py"
LIST_KERNELS = CASES / "gpu_kernel_list.py"


@pytest.fixture(scope="module")
def simulation(workspace, tmp_path_factory):
    gpu.add_gpu_ops(workspace)
    targets = "//on_gpu:on_gpu_py", f"{SEGMENTATION}_py", f"{TIME_TWO}_py"
    # time_two's XLA kernel takes longer to compile than all the rest, and never runs on this GPU.
    with workspace.edited("tensorflow_time_two/BUILD", "xla_srcs =", "# xla_srcs ="):
        built = gpu.Simulation(workspace, tmp_path_factory.mktemp("simulation"), *targets)
    yield built
    shutil.rmtree(workspace / "simulated")


@pytest.mark.long("gpu")
@pytest.mark.parametrize("abi", ["portable", "native"])
def test_new_op_passes_check_op(workspace, simulation, abi):
    commands = blocks(PAGE, "sh")[0]["text"].replace("--abi portable", f"--abi {abi}")
    new, _, test = commands.replace("my_gpu_op", f"{abi}_gpu_op").splitlines()
    shipped = (workspace / "BUILD").read_text()
    try:
        workspace.succeed(sys.executable, "-m", *new.split())
        output = workspace.succeed(*test.split(), "--test_output=all")
    finally:
        workspace.write("BUILD", shipped)
    assert re.search(r"passed +gpu\b.*The GPU is simulated", output)


def test_features_and_examples(simulation):
    # A program with constants needs NVIDIA's assembler, which only a longer test installs.
    under_xla = "UnderXla and (transform_broadcasts or no_gpu_kernel_between)"
    select = f"Eager or WithoutXla or ({under_xla}) or position or last_sample"
    assert_tests_pass(
        FEATURES, EXAMPLES, select=select, site=simulation.site, **simulation.variables
    )


@pytest.mark.long("gpu")
def test_check_op_passes_the_examples_and_finds_faults(simulation):
    modules = EXAMPLES, CASES / "gpu_checks.py"
    assert_tests_pass(
        *modules, select="all_samples or gpu_checks", site=simulation.site, **simulation.variables
    )


def test_threads_may_share_an_event(simulation, tmp_path):
    driver = simulation.driver
    succeed("c++", "-pthread", DATA / "shared_event.cc", driver, "-o", tmp_path / "program")
    assert succeed(tmp_path / "program", LD_LIBRARY_PATH=driver.parent) == "4 calls\n"


@pytest.mark.parametrize("runs", [1, pytest.param(20, marks=pytest.mark.long("gpu"))])
def test_each_planted_fault_is_named(simulation, runs):
    output = simulation.succeed(sys.executable, CASES / "gpu_faults.py", runs)
    assert output.count(f"caught in {runs} of {runs} runs") == 18


@pytest.mark.long("gpu")
def test_ordinary_tests_pass_unchanged(workspace, simulation):
    tests = [f"{op}_ops_py_test" for op in (SEGMENTATION, TIME_TWO)]
    assert "2 tests pass" in workspace.succeed("bazel", "test", SIMULATED, *tests)


@pytest.mark.long("gpu")
def test_ordinary_test_of_a_native_op_reaches_its_kernel(workspace, simulation):
    kernel = "tensorflow_time_two/cc/kernels/time_two_kernels.cu.cc"
    with workspace.edited(kernel, "config.stream = stream;", ""):
        output = workspace.fail("bazel", "test", SIMULATED, f"{TIME_TWO}_ops_py_test")
    assert re.search(rf"work on the default stream.*at \S*{kernel}:\d+", output, re.DOTALL)


@pytest.mark.long("gpu")
def test_no_wheel_is_made_of_it(workspace, simulation, tmp_path):
    workspace.succeed("bazel", "build", SIMULATED, ":build_pip_pkg")
    assert "only for tests" in workspace.fail("bazel-bin/build_pip_pkg", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def real_site(workspace, simulation, cuda_12, tmp_path_factory):
    """The same ops from nvcc."""
    settings = {"CUDA_TOOLKIT_PATH": cuda_12, "TF_CUDA_COMPUTE_CAPABILITIES": "8.0"}
    flags = ["--config=cuda", *(f"--repo_env={name}={settings[name]}" for name in settings)]
    output = workspace.succeed("bazel", "build", *flags, "//on_gpu:on_gpu_py")
    assert "warning" not in output
    site = tmp_path_factory.mktemp("real")
    for source in (workspace / "on_gpu", workspace / "bazel-bin/on_gpu"):
        shutil.copytree(source, site / "on_gpu", dirs_exist_ok=True, ignore=lambda *_: ["_objs"])
    return site


def checksum(site):
    return hashlib.sha256((site / gpu.LIBRARY).read_bytes()).hexdigest()


@pytest.mark.long("gpu")
@pytest.mark.parametrize("version", [*versions.ALL, "nightly"])
def test_same_builds_serve(version, simulation, real_site, cuda_12, tmp_path):
    requirement = "tf-nightly" if version == "nightly" else f"tensorflow=={version}.*"
    assembler = {"XLA_FLAGS": f"--xla_gpu_cuda_data_dir={cuda_12}"}
    with environments.temporary(tmp_path / "env", "3.12", requirement, "cloudpickle") as python:
        output = simulation.succeed(python, LIST_KERNELS)
        assert f"2 GPU kernels in {checksum(simulation.site)} give [2.]" in output
        assert "\nOK" in simulation.succeed(python, FEATURES, **assembler)
        # The cases import time_two, which is native, and so loads on one version only.
        (tmp_path / "tensorflow_time_two.py").write_text("time_two = None")
        select = "last_sample and pool"
        assert_tests_pass(
            EXAMPLES, python=python, select=select, site=tmp_path, **simulation.variables
        )
        output = succeed(python, LIST_KERNELS, PYTHONPATH=real_site, CUDA_VISIBLE_DEVICES="")
        assert f"2 GPU kernels in {checksum(real_site)} give [1.]" in output


@pytest.mark.long("gpu")
def test_real_build_runs_on_tensorflow_cpu(real_site, cpu_python):
    assert "[1.]" in succeed(cpu_python, LIST_KERNELS, PYTHONPATH=real_site)
    needed = succeed("objdump", "--private-headers", real_site / gpu.LIBRARY)
    assert "libcuda" not in needed
    assert b"cudaLaunch" not in (real_site / "on_gpu/on_gpu_lite.so").read_bytes()


@pytest.mark.long("gpu")
def test_tensorflow_cpu_is_told_that_it_cannot_simulate(simulation, cpu_python):
    code = "from tfop.testing import simulated_gpu\ntry: simulated_gpu.place_ops()\n"
    code += "except SystemExit as error: print(error)"
    assert "not tensorflow-cpu" in simulation.succeed(cpu_python, "-c", code)


@pytest.mark.long("gpu")
def test_where_the_stream_is_not_known_the_op_says_so_and_uses_the_cpu(simulation, tmp_path):
    with environments.temporary(tmp_path / "env", "3.10", "tensorflow==2.15.*") as python:
        output = simulation.succeed(python, LIST_KERNELS)
    assert "runs no kernel on the GPU, because that needs TensorFlow 2.16 or later" in output
    assert f"0 GPU kernels in {checksum(simulation.site)} give [1.]" in output


@pytest.mark.long("gpu")
def test_make_simulates_too(checkout):
    checkout.succeed(
        sys.executable, "-m", "tfop", "new", "both", "--abi=portable", "--cuda", "--jax"
    )
    checkout.succeed(sys.executable, "-m", "tfop", "lint")
    assert "The GPU is simulated" in checkout.succeed("make", "both_test", "CONFIG=simulated_gpu")
    launch = "gpu.transform(y, Square(), x);"
    with checkout.edited(
        "both/cc/both.h",
        launch,
        f"{launch}\n#ifdef TFOP_SIMULATED_GPU\ncudaMemsetAsync(y.data(), 0, 1);\n#endif\n",
    ):
        # Not `fail`, which takes check_op's traceback for a crash.
        output = checkout.succeed("sh", "-c", "! make both_test CONFIG=simulated_gpu")
    assert "failed the check 'gpu'" in output and "work on the default stream" in output
    checkout.append("both/cc/both.cu.cc", "__global__ void f(int* x) { *x = __activemask(); }\n")
    output = checkout.fail("make", "both_test", "CONFIG=simulated_gpu")
    assert "__activemask" in output and "is not simulated" in output


@pytest.mark.long("gpu")
def test_created_project_simulates(created):
    try:
        created.succeed("bash", "-ec", blocks(PAGE, "sh")[0]["text"])
        assert "4 tests pass" in created.succeed(
            "make", "--assume-old=setup", "test", "CONFIG=simulated_gpu"
        )
    finally:
        created.succeed("bash", "-ec", "git checkout -q .; git clean -dfq")
