"""Triton kernels for NVIDIA's GPUs. The simulated GPU shows what the launcher sends."""

import json
import re
import shutil
import struct
import subprocess
import sys
from collections import defaultdict

import pytest

from gpu.simulated.start import DRIVER
from tests.support import triton_code, wheels
from tests.support.checkout import DATA, bazel_checkout
from tests.support.commands import environment, script, succeed
from tests.support.docs import blocks
from tests.support.repository import PROJECT
from tfop.environments import triton

pytestmark = pytest.mark.long("gpu")

LIBRARY = "triton_add/python/ops/_triton_add_ops.so"
MIXED = {
    "byte": "i8",
    "out": "*bf16",
    "scale": "fp32",
    "new": "i32",
    "table": "*ki64",
    "short": "i16",
    "ratio": "fp64",
    "stream": "i1",
    "grid": "u32",
}
ROOMY = {"x": "*fp16:16", "count": "i32"}
KERNELS = {
    "mixed": {"signature": MIXED, "constants": {"BLOCK": 512}, "options": {"num_warps": 8}},
    "roomy": {"signature": ROOMY, "constants": {"OUT": "tl.float16"}, "min_architecture": 80},
}
# What tests/data/triton_caller.cc passes, with the formats of `struct`, and the grid.
PASSED = {
    "add": ("QQQq", [0x1000, 0x2000, 0x3000, 2**33 + 1], [2**23 + 1, 1, 1]),
    "mixed": ("bQfiQhd?I", [-3, 0x1000, 1.5, 7, 0x2000, 300, -2.25, True, 9], [2, 3, 4]),
}


def build_file(**kernels):
    lines = ['load("//gpu:triton.bzl", "triton_kernel")']
    for name, arguments in kernels.items():
        arguments = {"name": name, "src": "triton_kernels.py", "kernel": name} | arguments
        lines.append(f"triton_kernel({', '.join(f'{k} = {v!r}' for k, v in arguments.items())})")
    return "\n".join([*lines, ""])


@pytest.fixture(scope="module")
def triton_workspace(cuda_12, tmp_path_factory):
    cuda = {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": cuda_12}
    path = tmp_path_factory.mktemp("triton") / "my ops"
    with bazel_checkout(path, TF_CUDA_COMPUTE_CAPABILITIES="sm_80,9.0", **cuda) as checkout:
        yield checkout


@pytest.fixture(scope="module")
def call(triton_workspace, tmp_path_factory):
    """Runs steps of the caller, and returns what it printed, by kind."""
    checkout, driver = triton_workspace, tmp_path_factory.mktemp("driver")
    checkout.replace(
        "examples/triton_add/BUILD", '"launch",', '"launch", visibility = ["//kernels:__pkg__"],'
    )
    deps = [":mixed", ":roomy", "//examples/triton_add:launch"]
    deps += ["//gpu/simulated:headers", "//portable:cuda_driver"]
    program = f"cc_binary(name = 'call', srcs = ['triton_caller.cc'], deps = {deps})"
    checkout.write("kernels/BUILD", build_file(**KERNELS) + program)
    for name in ("triton_kernels.py", "triton_caller.cc"):
        shutil.copy(DATA / name, checkout / "kernels")
    checkout.succeed("bazel", "build", "//kernels:call", f"//gpu/simulated:{DRIVER}")
    caller = shutil.copy(checkout / "bazel-bin/kernels/call", driver)
    shutil.copy(checkout / "bazel-bin/gpu/simulated" / DRIVER, driver / "libcuda.so.1")

    def run(*steps, **variables):
        variables = environment(**{"LD_LIBRARY_PATH": driver} | variables)
        done = subprocess.run([caller, *steps], env=variables, capture_output=True, text=True)
        calls = defaultdict(list)
        for line in map(json.loads, done.stdout.splitlines()):
            calls[line["call"]].append(line)
        assert done.returncode == len(calls["error"]), done.stderr
        assert not any(pop["has_context"] for pop in calls["cuCtxPopCurrent_v2"])
        return calls

    return run


def code_of(launch):
    return bytes.fromhex(launch["code"])


@pytest.mark.parametrize("kernel", PASSED)
def test_launch_matches_the_compiled_code(call, kernel, tmp_path):
    # For a GPU newer than any that was configured, the launcher hands over the PTX itself.
    from_ptx, *from_cubins = (call(kernel, GPU=gpu)["launch"][0] for gpu in (120, 80, 90))
    layout, threads = triton_code.ptx_layout(code_of(from_ptx).decode())
    assert threads == {"add": 128, "mixed": 256}[kernel]
    formats, values, grid = PASSED[kernel]
    formats, values = formats + "QQ", [*values, 0, 0]  # Triton's two hidden pointers.
    assert [size for _, size in layout] == list(map(struct.calcsize, formats))

    for launch in [from_ptx, *from_cubins]:
        sent = bytes.fromhex(launch["parameters"])
        assert len(sent) == sum(layout[-1])
        fields = zip(formats, layout, strict=True)
        assert [struct.unpack_from(f, sent, offset)[0] for f, (offset, _) in fields] == values
        assert (launch["grid"], launch["block"]) == (grid, [threads, 1, 1])
        assert launch["entry"] == kernel and launch["is_on_stream"]
        assert (launch["shared"] > 0) == (kernel == "mixed")
    for launch in from_cubins:
        assert triton_code.cubin_layout(code_of(launch), tmp_path) == layout


@pytest.mark.parametrize(
    ("gpu", "target"), [(80, "sm_80"), (89, "sm_80"), (90, "sm_90"), (103, "compute_89")]
)
def test_chooses_code_that_the_gpu_runs(call, gpu, target, tmp_path):
    (launch,) = call("add", GPU=gpu)["launch"]
    assert triton_code.target(code_of(launch), tmp_path) == target


def test_only_aligned_pointers_get_the_vectorised_variant(call):
    aligned, unaligned = map(code_of, call("add", "unaligned", GPU=120)["launch"])
    assert b"ld.global.v4" in aligned
    assert b"st.global.v4" in aligned
    assert b".v4" not in unaligned


@pytest.mark.parametrize(
    ("steps", "loads", "launches"),
    [
        ("add add add", 1, 3),
        ("threads", 1, 8),
        ("add other_context add other_context", 2, 4),
        ("add reset add", 2, 2),
        ("empty", 0, 0),
    ],
)
def test_loads_once_for_each_context(call, steps, loads, launches):
    calls = call(*steps.split())
    assert len(calls["cuModuleLoadData"]) == loads
    assert len(calls["launch"]) == len(calls["cuCtxPopCurrent_v2"]) == launches


def test_asks_for_large_shared_memory(call):
    (launch,) = call("roomy")["launch"]
    assert launch["shared"] > 48 * 1024


@pytest.mark.parametrize(
    ("step", "variables", "message"),
    [
        ("add", {"GPU": 75}, "capability 7.5, but only for sm_80 compute_89 sm_90. Add 7.5 to"),
        ("roomy", {"SHARED": 49152}, "of shared memory, and this GPU has 49152"),
        ("roomy", {"GPU": 75}, "needs compute capability 8.0 or later, and this GPU has 7.5"),
        ("tall", {}, "the grid is 1 x 65536 x 1"),
        ("wide", {}, "the grid is 4294967297 x 1 x 1"),
    ],
)
def test_refuses_a_launch(call, step, variables, message):
    calls = call(step, **variables)
    assert message in calls["error"][0]["message"]
    assert not calls["launch"]


@pytest.mark.parametrize(
    "function",
    [
        "cuStreamGetCtx",
        "cuCtxPushCurrent_v2",
        "cuCtxGetId",
        "cuCtxGetDevice",
        "cuDeviceGetAttribute",
        "cuModuleLoadData",
        "cuModuleGetFunction",
        "cuFuncSetAttribute",
        "cuLaunchKernel",
        "cuCtxPopCurrent_v2",
    ],
)
def test_reports_each_error_of_the_driver(call, function):
    calls = call("roomy", FAIL=function)
    assert calls["error"][0]["message"] == (
        f"The Triton kernel roomy was not launched: {function} failed with "
        "CUDA_ERROR (999): the simulated GPU does not support this."
    )
    has_loaded_in_vain = function in ("cuModuleGetFunction", "cuFuncSetAttribute")
    assert bool(calls["cuModuleUnload"]) == has_loaded_in_vain


def test_opens_the_driver_only_for_a_launch(call, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("Not a library, so that a real driver stays hidden.")
    assert not call("empty", LD_LIBRARY_PATH=tmp_path)["error"]
    (error,) = call("add", LD_LIBRARY_PATH=tmp_path)["error"]
    assert "NVIDIA's driver cannot be opened" in error["message"]
    succeed("g++", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libcuda.so.1")
    (error,) = call("add", LD_LIBRARY_PATH=tmp_path)["error"]
    assert "Install one for CUDA 12 or later" in error["message"]


def test_build_says_why_it_refuses_a_kernel(triton_workspace):
    def roomy(**changes):
        return {"kernel": "roomy", "signature": ROOMY} | changes

    line = (DATA / "triton_kernels.py").read_text().partition("arange(0, 3)")[0].count("\n") + 1
    refusals = {
        "has no @triton.jit function absent. It has: mixed,": roomy(kernel="absent"),
        "has @triton.autotune or @triton.heuristics": roomy(kernel="tuned"),
        "count of roomy needs a type in signature": roomy(signature={"x": "*fp16"}),
        "BLOCK of mixed needs a value in constants": roomy(kernel="mixed", signature=MIXED),
        "roomy has no argument y. It has: x, count": roomy(constants={"y": 1}),
        "SIZE is a constant": roomy(signature=ROOMY | {"SIZE": "i32"}),
        "cannot pass x as 'tensordesc<fp16[8]>'": roomy(signature={"x": "tensordesc<fp16[8]>"}),
        "Triton has no option warps": roomy(options={"warps": 2}),
        "needs a cooperative launch": roomy(options={"launch_cooperative_grid": True}),
        "clusters of blocks": roomy(options={"num_ctas": 2}),
        "needs scratch memory": roomy(kernel="with_scratch", signature={"x": "*fp32"}),
        "num_warps is 64. Use one of": roomy(options={"num_warps": 64}),
        "num_stages is '2'. Give it a value like 3": roomy(options={"num_stages": "2"}),
        "SIZE is the string '64'": roomy(constants={"SIZE": "64"}),
        "tl.load, which is no dtype": roomy(constants={"OUT": "tl.load"}),
        "No configured GPU is sm_100 or later": roomy(min_architecture=100),
        f"refused/triton_kernels.py:{line}: return tl.arange(0, 3)\narange's range must": roomy(
            kernel="mistaken", signature={"x": "*fp32"}
        ),
        "torch.py:2 cannot be imported: ModuleNotFoundError": roomy(src="with_torch.py"),
    }
    kernels = {f"k{i}": arguments for i, arguments in enumerate(refusals.values())}
    triton_workspace.write("refused/BUILD", build_file(**kernels))
    triton_workspace.write("refused/with_torch.py", "import triton\nimport torch\n")
    shutil.copy(DATA / "triton_kernels.py", triton_workspace / "refused")
    output = triton_workspace.fail("bazel", "build", "--keep_going", "//refused:all")
    assert [message for message in refusals if message not in output] == []
    assert "Traceback" not in output


def test_build_refuses_an_untested_or_missing_triton(triton_workspace, tmp_path):
    build = ("bazel", "build", "//examples/triton_add/kernel:add_fp32")
    (tmp_path / "sitecustomize.py").write_text("import triton; triton.__version__ = '3.10.0'")
    python = triton.find_python(PROJECT)
    newer = script(tmp_path / "python", f'PYTHONPATH="$PYTHONPATH:{tmp_path}" exec {python} "$@"')
    assert "Triton 3.10.0 is not tested; 3.9 is" in triton_workspace.fail(
        *build, TRITON_PYTHON=newer
    )
    assert "cannot import Triton" in triton_workspace.fail(*build, TRITON_PYTHON=sys.executable)
    assert "not the absolute path" in triton_workspace.fail(*build, TRITON_PYTHON="python3")


def test_interpreter_runs_the_kernel_and_catches_a_wrong_mask(triton_workspace):
    (command,) = (
        b["text"] for b in blocks("examples/triton_add/README.md", "sh") if "add_test" in b["text"]
    )
    triton_workspace.succeed("bash", "-ec", command)
    with triton_workspace.edited("examples/triton_add/kernel/add.py", "at < size", "at <= size"):
        assert "Arrays are not equal" in triton_workspace.fail("bash", "-ec", command)


def test_docs_show_the_real_kernel_and_a_rule_that_builds(triton_workspace):
    (kernel,), (rule,) = (
        blocks("docs/how-to/triton.md", "python"),
        blocks("docs/how-to/triton.md", "starlark"),
    )
    source = (triton_workspace / "examples/triton_add/kernel/add.py").read_text()
    assert kernel["text"] in source
    triton_workspace.write("shown/add.py", source)
    triton_workspace.write("shown/BUILD", rule["text"])
    triton_workspace.succeed("bazel", "build", "//shown:all")
    header = (triton_workspace / "bazel-bin/shown/add_fp32.h").read_text()
    assert re.sub(r"\s", "", blocks("docs/how-to/triton.md", "cpp")[0]["text"]) in re.sub(
        r"\s", "", header
    )


def test_wheel_has_gpu_kernels_and_needs_no_driver_and_no_triton(triton_workspace, tmp_path):
    triton_workspace.ship_only("//examples/triton_add:triton_add_py")
    wheel = triton_workspace.bazel_wheel(tmp_path / "wheel")
    wheels.assert_holds_no_build_path(wheel, triton_workspace)
    site = wheels.install(wheel, tmp_path / "site")
    assert not (site / "triton_add/kernel").exists()
    # Three dtypes, each for aligned pointers and for any.
    targets = triton_code.targets_in(site / LIBRARY, tmp_path)
    assert sorted(targets) == sorted(["sm_80", "sm_90", "compute_89"] * 6)
    assert not re.search(r"\b_*cu(da)?[A-Z]|triton_kernels", succeed("nm", "-D", site / LIBRARY))
    code = """
import importlib.util, triton_add
from tensorflow.python.framework.kernels import get_registered_kernels_for_op as kernels
assert not importlib.util.find_spec("triton")
devices = sorted(kernel.device_type for kernel in kernels("AddCustom").kernel)
print(devices, triton_add.add_custom([1.0], [2.0]).numpy())
"""
    assert f"{['CPU'] * 3 + ['GPU'] * 3} [3.]" in succeed(sys.executable, "-c", code, cwd=site)


def test_gpu_program_checks_the_kernel_or_says_that_it_needs_a_gpu(triton_workspace):
    triton_workspace.assert_checks_or_needs_a_gpu("examples/triton_add", "triton_add_gpu_check")


def test_default_architectures(cuda_12, tmp_path):
    cuda = {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": cuda_12}
    with bazel_checkout(tmp_path / "checkout", **cuda) as checkout:
        checkout.succeed("bazel", "test", "//examples/triton_add:all")
        targets = triton_code.targets_in(checkout / "bazel-bin/examples" / LIBRARY, tmp_path)
        huge = {"signature": {"x": "*fp16"}, "options": {"num_warps": 8}, "min_architecture": 100}
        checkout.write("huge/BUILD", build_file(huge=huge))
        shutil.copy(DATA / "triton_kernels.py", checkout / "huge")
        assert "columns of tensor memory" in checkout.fail("bazel", "build", "//huge")
    assert set(targets) == {"compute_89", *(f"sm_{n}" for n in (60, 70, 80, 90, 100, 120))}
