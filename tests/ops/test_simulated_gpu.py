"""CUDA kernels that the real TensorFlow runs, on the simulated GPU."""

import hashlib
import re
import shutil
import sys

import pytest

from benchmarks.gpu import programs
from tests.support import gpu, versions
from tests.support.checkout import DATA
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.repository import ROOT, environments
from tfop.build.cuda import Cuda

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
    targets += ("//examples/rms_norm:rms_norm_py",)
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
    select = (
        f"Eager or WithoutXla or ({under_xla}) or position or last_sample or result_of or with_cub"
    )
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


@pytest.fixture(scope="module")
def kernels(simulation, tmp_path_factory):
    """The programs of data/kernels, by name."""
    folder, cuda = tmp_path_factory.mktemp("kernels"), Cuda.simulated(ROOT)
    return {name: programs.build(cuda, [x], folder / name) for name, x in programs.SOURCES.items()}


@pytest.mark.parametrize("name", ["idioms", "libraries"])
def test_sound_kernels_raise_no_alarm(simulation, kernels, name):
    cases = programs.cases_of(kernels[name])
    assert len(cases) == programs.SOURCES[name].read_text().count("CASE(")
    outputs = {x: programs.output_of(kernels[name], x, simulation.variables) for x in cases}
    assert outputs == dict.fromkeys(cases, programs.PASSES)


def marked_races():
    lines = {}
    for number, line in enumerate(programs.SOURCES["faults"].read_text().splitlines(), 1):
        if case := line.partition("// race: ")[2]:
            lines.setdefault(case, set()).add(str(number))
    return lines


@pytest.mark.parametrize("case, lines", marked_races().items(), ids=list(marked_races()))
def test_race_is_named_by_both_lines_in_20_of_20_runs(simulation, kernels, case, lines):
    outputs = {programs.output_of(kernels["faults"], case, simulation.variables) for _ in range(20)}
    (output,) = outputs
    assert re.match(r"Simulated GPU: race in (shared|global) memory", output)
    named = re.findall(r"at \S*faults\.cu:(\d+)", output)
    assert len(named) == 2 and set(named) == lines


OTHER_FAULTS = {
    "endless_plain_wait": "endless loop",
    "endless_wait": "endless loop.*wait for something that none of them does",
    "endless_votes": "endless loop.*wait for something that none of them does",
    "endless_search": "endless loop.*No thread of a kernel has ended",
    "launch_bounds": "bad launch size.*__launch_bounds__ allow 128",
    "static_and_dynamic_shared": "bad launch size.*32768 bytes of static.*adds 32768",
    "shared_with_no_opt_in": "bad launch size.*may have 49152 bytes",
    "shared_past_the_opt_in": "bad launch size.*may have 61440 bytes",
    "large_block": "bad launch size.*at most 1024 threads",
    "tall_grid": "bad launch size.*along y and z",
    "empty_grid": "bad launch size.*No size may be 0",
    "host_array": "host memory in a kernel",
    "host_function": "host function in a kernel",
    "trap": "calls __trap",
    "cub_of_another_size": "CUB for 128 threads is in a block of 256",
    "misaligned_atomic": "misaligned access",
}


def test_each_other_faulty_kernel_is_stopped(simulation, kernels):
    assert set(programs.cases_of(kernels["faults"])) == {*marked_races(), *OTHER_FAULTS}
    for case, message in OTHER_FAULTS.items():
        output = programs.output_of(kernels["faults"], case, simulation.variables)
        assert re.search(rf"{message}.*at \S*faults\.cu:\d+", output, re.DOTALL), output


@pytest.mark.long("gpu")
def test_ordinary_tests_pass_unchanged(workspace, simulation):
    tests = [f"{op}_ops_py_test" for op in (SEGMENTATION, TIME_TWO, "//examples/rms_norm:rms_norm")]
    assert "3 tests pass" in workspace.succeed("bazel", "test", SIMULATED, *tests)


@pytest.mark.long("gpu")
def test_ordinary_test_of_a_native_op_reaches_its_kernel(workspace, simulation):
    kernel = "tensorflow_time_two/cc/kernels/time_two_kernels.cu.cc"
    with workspace.edited(kernel, "config.stream = stream;", ""):
        output = workspace.fail("bazel", "test", SIMULATED, f"{TIME_TWO}_ops_py_test")
    assert re.search(rf"work on the default stream.*at \S*{kernel}:\d+", output, re.DOTALL)


@pytest.mark.long("gpu")
def test_nvcc_at_hand_checks_the_source_too(workspace, simulation, cuda_12):
    build = ("bazel", "build", SIMULATED, f"--repo_env=CUDA_TOOLKIT_PATH={cuda_12}")
    source, target = "examples/rms_norm/cc/rms_norm.cu.cc", "//examples/rms_norm:rms_norm_py"
    workspace.succeed(*build, target)
    with workspace.edited(source, "__device__ float sum_over_row", "float sum_over_row"):
        assert f"nvcc refuses {source}" in workspace.fail(*build, target)
        test = ("make", "rms_norm_test", "CONFIG=simulated_gpu")
        assert f"nvcc refuses {source}" in workspace.fail(*test, CUDA_TOOLKIT_PATH=cuda_12)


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
    flags.append("--remote_download_outputs=all")  # Bazel would leave the libraries in its cache.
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
    checkout.append("both/cc/both.cu.cc", "__global__ void f(int* x) { *x = clock64(); }\n")
    output = checkout.fail("make", "both_test", "CONFIG=simulated_gpu")
    assert "clock64" in output and "is not simulated" in output


@pytest.mark.long("gpu")
def test_created_project_simulates(created):
    try:
        created.succeed("bash", "-ec", blocks(PAGE, "sh")[0]["text"])
        assert "4 tests pass" in created.succeed(
            "make", "--assume-old=setup", "test", "CONFIG=simulated_gpu"
        )
    finally:
        created.succeed("bash", "-ec", "git checkout -q .; git clean -dfq")
