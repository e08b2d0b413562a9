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
from tests.support.repository import ROOT, environments

PAGE = "docs/how-to/cuda.md"
SIMULATED = "--config=simulated_gpu"
SEGMENTATION = "//examples/segmentation_ops:segmentation_ops"
TIME_TWO = "//tensorflow_time_two:time_two"
CHECK_EXAMPLES = """
import sys
from tests.ops.cases.example_cases import EXAMPLES
from tfop.testing import check_op
for name in sys.argv[1:]:
    op, samples, reference = EXAMPLES[name]
    print(check_op(op, samples[-SAMPLES:], reference, require=["gpu"]))
"""


@pytest.fixture(scope="module")
def simulation(workspace, tmp_path_factory):
    gpu.add_gpu_ops(workspace)
    targets = "//on_gpu:on_gpu_py", f"{SEGMENTATION}_py", f"{TIME_TWO}_py"
    yield gpu.Simulation(workspace, tmp_path_factory.mktemp("simulation"), *targets)
    shutil.rmtree(workspace / "simulated")


def test_new_portable_op_passes_check_op(workspace, simulation):
    (commands, *_) = blocks(PAGE, "sh")
    new, _, test = commands["text"].splitlines()
    shipped = (workspace / "BUILD").read_text()
    try:
        workspace.succeed(sys.executable, "-m", *new.split())
        output = workspace.succeed(*test.split(), "--test_output=all")
    finally:
        workspace.write("BUILD", shipped)
    assert re.search(r"passed +gpu\b.*The GPU is simulated", output)


@pytest.mark.parametrize("samples", [1, pytest.param(6, marks=pytest.mark.full)])
def test_examples_pass_check_op(simulation, samples):
    code = CHECK_EXAMPLES.replace("SAMPLES", str(samples))
    output = simulation.succeed(sys.executable, "-c", code, "time_two", "pool", "unpool")
    assert output.count("The GPU is simulated") == 3


def test_features(simulation):
    # A program with constants needs NVIDIA's assembler, which only a longer test installs.
    names = ["Eager", "WithoutXla", "UnderXla.test_transform_broadcasts"]
    names += ["UnderXla.test_op_with_no_gpu_kernel_between_two_that_have_one"]
    assert "\nOK" in simulation.succeed(sys.executable, gpu.FEATURES, *names)


BAD_POSITIONS = """
import numpy as np, tensorflow as tf
from segmentation_ops import max_unpool
for position in (9, -0.5, np.nan, np.inf, 0, 8.5):
    argmax = np.full((2, 5, 6, 70), 4, np.float32)
    argmax[1, 0, 3, 69] = position
    outcomes = []
    for device in ("CPU", "GPU"):
        with tf.device(device):
            try:
                outcomes.append(max_unpool(argmax, argmax, 3, 1).numpy().sum())
            except tf.errors.InvalidArgumentError as error:
                assert device in error.message.partition("argmax")[0], error.message
                outcomes.append(error.message.partition("argmax")[2])
    assert outcomes[0] == outcomes[1], outcomes
    print(outcomes[1])
"""


def test_unpooling_refuses_the_positions_that_the_cpu_does(simulation):
    output = simulation.succeed(sys.executable, "-c", BAD_POSITIONS)
    assert (output.count("positions are 0 to 8"), output.count("into the padding")) == (4, 1)


def test_threads_may_share_an_event(simulation, tmp_path):
    driver = simulation.site / "gpu/simulated/libtfop_simulated_gpu.so"
    succeed("c++", "-pthread", DATA / "shared_event.cc", driver, "-o", tmp_path / "program")
    assert succeed(tmp_path / "program", LD_LIBRARY_PATH=driver.parent) == "4 calls\n"


@pytest.mark.parametrize("runs", [1, pytest.param(20, marks=pytest.mark.full)])
def test_each_planted_fault_is_named(simulation, runs):
    output = simulation.succeed(sys.executable, ROOT / "tests/ops/cases/gpu_faults.py", runs)
    assert output.count(f"caught in {runs} of {runs} runs") == 18


@pytest.mark.full
def test_check_op_finds_faults(simulation):
    simulation.pytest_passes(sys.executable, ROOT / "tests/ops/cases/gpu_checks.py")


@pytest.mark.full
def test_ordinary_tests_pass_unchanged(workspace, simulation):
    tests = [f"{op}_ops_py_test" for op in (SEGMENTATION, TIME_TWO)]
    assert "2 tests pass" in workspace.succeed("bazel", "test", SIMULATED, *tests)


@pytest.mark.full
def test_ordinary_test_of_a_native_op_reaches_its_kernel(workspace, simulation):
    kernel = "tensorflow_time_two/cc/kernels/time_two_kernels.cu.cc"
    with workspace.edited(kernel, "config.stream = stream;", ""):
        output = workspace.fail("bazel", "test", SIMULATED, f"{TIME_TWO}_ops_py_test")
    assert re.search(rf"work on the default stream.*at \S*{kernel}:\d+", output, re.DOTALL)


@pytest.mark.full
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


LIST_KERNELS = """
import hashlib, re, on_gpu
from tensorflow.python.framework import kernels
found = kernels.get_registered_kernels_for_op("WhichDevice").kernel
count = sum(kernel.device_type == "GPU" for kernel in found)
(path,) = set(re.findall("/.*_on_gpu_ops.so", open("/proc/self/maps").read()))
digest = hashlib.sha256(open(path, "rb").read()).hexdigest()
print(f"{count} GPU kernels in {digest} give {on_gpu.ops.which_device([0.0]).numpy()}")
"""


def checksum(site):
    return hashlib.sha256((site / gpu.LIBRARY).read_bytes()).hexdigest()


@pytest.mark.parametrize("version", [*versions.ALL, "nightly"])
def test_same_builds_serve(version, simulation, real_site, cuda_12, tmp_path):
    requirement = "tf-nightly" if version == "nightly" else f"tensorflow=={version}.*"
    assembler = {"XLA_FLAGS": f"--xla_gpu_cuda_data_dir={cuda_12}"}
    with environments.temporary(tmp_path / "env", "3.12", requirement, "cloudpickle") as python:
        output = simulation.succeed(python, "-c", LIST_KERNELS)
        assert f"2 GPU kernels in {checksum(simulation.site)} give [2.]" in output
        assert "\nOK" in simulation.succeed(python, gpu.FEATURES, **assembler)
        # The cases import time_two, which is native, and so loads on one version only.
        (tmp_path / "tensorflow_time_two.py").write_text("time_two = None")
        code = f"import sys; sys.path.insert(0, {str(tmp_path)!r})"
        code += CHECK_EXAMPLES.replace("SAMPLES", "1")
        assert simulation.succeed(python, "-c", code, "pool", "unpool").count("is simulated") == 2
        output = succeed(python, "-c", LIST_KERNELS, cwd=real_site, CUDA_VISIBLE_DEVICES="")
        assert f"2 GPU kernels in {checksum(real_site)} give [1.]" in output


def test_real_build_runs_on_tensorflow_cpu(real_site, cpu_python):
    assert "[1.]" in succeed(cpu_python, "-c", LIST_KERNELS, cwd=real_site)
    needed = succeed("objdump", "--private-headers", real_site / gpu.LIBRARY)
    assert "libcuda" not in needed
    assert b"cudaLaunch" not in (real_site / "on_gpu/on_gpu_lite.so").read_bytes()


def test_tensorflow_cpu_is_told_that_it_cannot_simulate(simulation, cpu_python):
    code = "from tfop.testing import simulated_gpu\ntry: simulated_gpu.place_ops()\n"
    code += "except SystemExit as error: print(error)"
    assert "not tensorflow-cpu" in simulation.succeed(cpu_python, "-c", code)


@pytest.mark.full
def test_where_the_stream_is_not_known_the_op_says_so_and_uses_the_cpu(simulation, tmp_path):
    with environments.temporary(tmp_path / "env", "3.10", "tensorflow==2.15.*") as python:
        output = simulation.succeed(python, "-c", LIST_KERNELS)
    assert "runs no kernel on the GPU, because that needs TensorFlow 2.16 or later" in output
    assert f"0 GPU kernels in {checksum(simulation.site)} give [1.]" in output


@pytest.mark.full
def test_make_simulates_too(checkout):
    checkout.succeed(
        sys.executable, "-m", "tfop", "new", "both", "--abi=portable", "--cuda", "--jax"
    )
    checkout.succeed(sys.executable, "-m", "tfop", "lint")
    assert "The GPU is simulated" in checkout.succeed("make", "both_test", "CONFIG=simulated_gpu")
    launch = "gpu.transform(y, Square(), x);"
    with checkout.edited(
        "both/cc/both.cu.cc", launch, f"{launch} cudaMemsetAsync(y.data(), 0, 1);"
    ):
        # Not `fail`, which takes check_op's traceback for a crash.
        output = checkout.succeed("sh", "-c", "! make both_test CONFIG=simulated_gpu")
    assert "failed the check 'gpu'" in output and "work on the default stream" in output
    checkout.append("both/cc/both.cu.cc", "__global__ void f(int* x) { *x = __activemask(); }\n")
    output = checkout.fail("make", "both_test", "CONFIG=simulated_gpu")
    assert "__activemask" in output and "is not simulated" in output


@pytest.mark.full
def test_thin_project_simulates(thin):
    try:
        thin.succeed("bash", "-ec", blocks(PAGE, "sh")[0]["text"])
        assert "4 tests pass" in thin.succeed(
            "make", "--assume-old=setup", "test", "CONFIG=simulated_gpu"
        )
    finally:
        thin.succeed("bash", "-ec", "git checkout -q .; git clean -dfq")
