"""CUDA sources with no Bazel: tfop.load, the compilers' own output, and the command for a GPU."""

import re
import sys
from functools import partial

import filelock
import packaging
import pytest

from benchmarks.gpu import packages, programs
from gpu.simulated.rewriting import as_cpp
from tests.ops.test_torch import torch_python
from tests.support import versions
from tests.support.checkout import DATA, Folder
from tests.support.commands import fail, succeed
from tests.support.docs import blocks
from tests.support.repository import PROJECT, ROOT, environments
from tfop.build.cache import Cache
from tfop.build.cuda import Cuda
from tfop.build.debugging import simulation_variables
from tfop.environments import libcxx

PAGE = "docs/how-to/cuda.md"
SIMULATED = "--config=simulated_gpu"


@pytest.fixture(scope="module")
def loading(tmp_path_factory):
    """A folder with the manual's example, and a cache for tfop.load."""
    folder = Folder(tmp_path_factory.mktemp("loading"))
    folder.variables = {"TFOP_CACHE": folder / "cache", "PYTHONPATH": ROOT}
    for block in blocks(PAGE):
        if block["path"] or block["kind"] == "python":
            folder.write(block["path"] or "example.py", block["text"])
    return folder


@pytest.mark.long("gpu")
def test_manuals_op_loads_on_the_simulated_gpu(loading):
    assert "The GPU is simulated" in loading.succeed(sys.executable, "example.py")


@pytest.mark.long("gpu")
@pytest.mark.parametrize(
    "code, reason",
    [
        ("#include <thrust/sort.h>", "thrust/sort.h"),
        ('__global__ void f(int* x) { asm("mov.u32 %0, %%laneid;" : "=r"(*x)); }', "inline PTX"),
        ('__global__ void f(float* x) { asm("ex2.approx.f32 %0, %0;" : "+f"(*x)); }', "inline PTX"),
    ],
)
def test_source_that_cannot_be_simulated_leaves_the_others(loading, code, reason):
    loading.write("other.cu.cc", f'#include "portable/gpu.h"\n{code}\n')
    script = (loading / "example.py").read_text().replace('.cu.cc",', '.cu.cc", "other.cu.cc",')
    loading.write("with_other.py", script)
    output = loading.succeed(sys.executable, "with_other.py")
    assert f"lacks {reason}, so" in output and "The GPU is simulated" in output


@pytest.mark.long("gpu")
def test_native_op_with_tensorflows_helper_loads_on_the_simulated_gpu(loading):
    code = f"import tfop; y = tfop.load({str(DATA / 'helper_op.cu.cc')!r}).count_up([0.0] * 9000)"
    code += "; print(y.device, y.numpy().sum(dtype=int))"
    output = loading.succeed(
        sys.executable, "-m", "tfop", "run", SIMULATED, sys.executable, "-c", code
    )
    assert f"GPU:0 {sum(range(9000))}" in output


@pytest.mark.long("gpu")
@pytest.mark.parametrize(
    "arguments",
    [("RowSums", "row_sums.cc", "row_sums.cu.cc"), ("CountUp", DATA / "helper_op.cu.cc")],
    ids=["portable", "native"],
)
def test_load_builds_with_nvcc(loading, cuda_12, arguments):
    command = (sys.executable, ROOT / "tests/ops/cases/gpu_load_with_nvcc.py", *arguments)
    output = loading.succeed(*command, CUDA_TOOLKIT_PATH=cuda_12)
    assert "GPU kernels: 1" in output
    assert '<source>:2: identifier "g" is undefined' in output


@pytest.mark.long("next")
def test_clang_simulates_as_gcc_does(tmp_path, monkeypatch):
    simulation = simulation_variables(ROOT, Cache.of_project(PROJECT))
    monkeypatch.setenv("CXX", str(libcxx.toolchain(PROJECT)["gcc"]))
    programs.compare(None, simulation, tmp_path)


def nvcc(cuda_12, source, output, *flags):
    script = [sys.executable, ROOT / "gpu/private/nvcc.py", "--nvcc", cuda_12 / "bin/nvcc"]
    flags = [f"--flag=-I{ROOT}", *(f"--nvcc-flag={flag}" for flag in flags)]
    return [*script, "--compiler=c++", *flags, source, output]


@pytest.mark.long("gpu")
@pytest.mark.parametrize(
    "source, name, count",
    [
        ("benchmarks/portable_time_two/cc/portable_time_two.cu.cc", "transform_packs", 6),
        ("benchmarks/gpu/add.cu.cc", "transform_broadcasts", 2),
        ("examples/segmentation_ops/cc/pooling.cu.cc", "poolILi[24]", 6),
        ("examples/rms_norm/cc/rms_norm.cu.cc", "wardILi[48]", 6),
    ],
)
def test_kernels_move_16_bytes_at_once_and_neither_divide_nor_spill(
    cuda_12, tmp_path, source, name, count
):
    ptx = tmp_path / "kernels.ptx"
    succeed(*nvcc(cuda_12, ROOT / source, ptx, "-ptx", "-arch=sm_80"))
    kernels = ptx.read_text().split(".entry")[1:]
    packed = [kernel for kernel in kernels if re.search(name, kernel.partition("(")[0])]
    assert len(packed) == count
    for kernel in packed:
        for access in ("ld", "st"):
            assert re.search(rf"{access}\.global(\.nc)?\.(v4\.\w32|v2\.\w64)", kernel)
    assert not re.search(r"\b(div|rem)\.[su]|\.local", ptx.read_text())
    report = succeed(cuda_12 / "bin/ptxas", "-v", "-arch=sm_80", ptx, "-o", tmp_path / "cubin")
    assert set(re.findall(r"(\d+) bytes (?:spill|stack)", report)) == {"0"}


@pytest.mark.long("gpu")
@pytest.mark.parametrize("architecture", [60, 75, 90])
def test_nvcc_takes_each_feature_for_old_and_new_gpus(cuda_12, tmp_path, architecture):
    source, flag = DATA / "gpu_library_ops.cu.cc", f"-arch=sm_{architecture}"
    assert succeed(*nvcc(cuda_12, source, tmp_path / "ops.o", flag)) == ""


@pytest.mark.long("gpu")
@pytest.mark.parametrize("name", programs.SOURCES)
def test_nvcc_takes_what_the_simulated_gpu_is_tested_with(cuda_12, tmp_path, name):
    succeed(*nvcc(cuda_12, programs.SOURCES[name], tmp_path / "program.o", "-arch=sm_80"))


@pytest.mark.long("gpu")
@pytest.mark.parametrize(
    "function, message",
    [
        ("ByHelper()", r"error.*calling a __host__ function"),
        ("&square", "cannot call a function through the host's pointer"),
    ],
)
def test_call_of_the_host_from_a_kernel_is_an_error(cuda_12, tmp_path, function, message):
    flags = (f"-DFUNCTION={function}", "-arch=sm_80")
    command = nvcc(cuda_12, DATA / "gpu_host_call.cu.cc", tmp_path / "op.o", *flags)
    assert re.search(message, fail(*command))


MISTAKES = [
    ("sums) const;", "sums);", "needs one public `compute_gpu`"),
    ("gpu, op::Input<float>", "gpu, op::Input<double>", "then the tensors of `compute`"),
    ("KERNEL(kRowSums", "KERNEL(kRowSums, double", "list only types that it has"),
    ('.outputs("sums")', '.outputs("sums").host_memory("y")', "takes names from .inputs"),
    ('.outputs("sums")', '.outputs("sums").capturable().stateful()', "op is not stateful"),
]


def test_each_mistake_is_named_in_its_own_source(tmp_path):
    sound = blocks(PAGE, "cpp")[0]["text"] + "PORTABLE_OP(kRowSums); PORTABLE_GPU_KERNEL(kRowSums);"
    # One run of the compiler reads them all, as the headers take most of its time.
    code = '#include "portable/op.h"\n#include "portable/private/gpu_binding.h"\n'
    for number, (old, new, _) in enumerate(MISTAKES):
        assert sound.count(old) == 1
        code += f'#line 1 "op{number}.cc"\nnamespace op{number} {{\n{sound.replace(old, new)}}}\n'
    (tmp_path / "ops.cc").write_text(code)
    output = fail("c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}", tmp_path / "ops.cc")
    for number, (_, _, message) in enumerate(MISTAKES):
        assert re.search(rf"op{number}\.cc:.*{re.escape(message)}", output), output


@pytest.mark.long("gpu")
@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_command_for_a_real_gpu_needs_one_framework(framework, cuda_12):
    requirement = {"jax": "jax[cuda12-local]", "tensorflow": versions.REQUIREMENT}[framework]
    python = environments.cached("3.13", requirement)
    command = (python, "-m", "benchmarks.gpu")
    output = fail(*command, cwd=ROOT, CUDA_VISIBLE_DEVICES="")
    assert f"{framework} sees no GPU" in output
    assert "add --simulated" in output and re.search("It says:(?s:.*)(cuda|device)", output)
    assembler = f"--xla_gpu_cuda_data_dir={cuda_12}"
    output = succeed(*command, "--simulated", cwd=ROOT, XLA_FLAGS=assembler)
    assert re.search(r"test_transform\) \.\.\. (?s:.*)Results are right on tfop simulated", output)
    assert output.count(" GB/s") == 28
    assert re.search(r"missing_barrier +race in shared memory", output)


@pytest.mark.long("gpu")
@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_comparisons_with_xla_run_where_the_cpu_stands_for_the_gpu(framework, tmp_path):
    cuda, cache = Cuda.simulated(ROOT), Cache.of_project(PROJECT)
    variables = packages.build([framework], cuda, cache, tmp_path)
    output = succeed(sys.executable, "-m", packages.WORKER, framework, "--cpu", **variables)
    assert output.count("of XLA's time") == 28


@pytest.mark.long("torch")
def test_checks_for_pytorch_run_where_the_cpu_stands_for_the_gpu(tmp_path):
    packages.build(["torch"], Cuda.simulated(ROOT), Cache.of_project(PROJECT), tmp_path)
    run = partial(succeed, torch_python(), "-m", cwd=tmp_path, PYTHONPATH=ROOT)
    assert run(packages.WORKER, "torch", "--cpu").count("of a copy's") == 28


def test_command_for_a_real_gpu_says_that_a_framework_is_missing():
    assert "has no JAX" in fail(sys.executable, "-S", "-m", "benchmarks.gpu", cwd=ROOT)


def test_command_for_a_real_gpu_needs_few_packages_of_the_tool(tmp_path):
    for package in (filelock, packaging):
        (tmp_path / package.__name__).symlink_to(package.__path__[0])
    if sys.version_info < (3, 11):
        (tmp_path / "tomli").symlink_to(__import__("tomli").__path__[0])
    code = "import sys, benchmarks.gpu.__main__; assert '.tfop' not in str(sys.path)"
    succeed(sys.executable, "-S", "-c", code, cwd=ROOT, PYTHONPATH=tmp_path)


@pytest.mark.parametrize(
    "before, kernel",
    [
        ("{ ", "k"),
        ("if (a < b) ", "::n::k<T, (1 > 2)>"),
        ("else ", "k<std::pair<int, int>> "),
        ("f(); ", "(*kernels[i])"),
        ("if (x) ", "this->kernels[0]"),
        ("x;\n", "Outer<T>::pick(2)\n"),
    ],
)
def test_launch_is_rewritten_from_the_start_of_its_kernel(before, kernel):
    assert as_cpp(f"{before}{kernel}<<<g<T>(1), n >> 1>>>(x);") == (
        f"{before}::simulated_gpu::chevrons([=](auto... tfop_arguments) "
        f"{{ {kernel}(tfop_arguments...); }}, g<T>(1), n >> 1)(x);"
    )


@pytest.mark.parametrize(
    "declaration, names",
    [
        ("__shared__ Pair<int, (2 > 1)> a[N >> 1][2], *b;", "a, b"),
        ("static volatile __shared__ __attribute__((aligned(16))) float a[f(1, 2)];", "a"),
        ("__shared__ union {\nint x, y; char z[2]; } both;", "both"),
        ("__shared__ typename A<T>::template B<3>::Storage s[T::k < 4 ? 1 : 2];", "s"),
    ],
)
def test_each_shared_variable_is_declared(declaration, names):
    code = as_cpp(f"{{ {declaration} int other; }}")
    assert f"declare_shared({names}); int other;" in code
    assert code.count("static") == 2 and code.count("\n") == declaration.count("\n")


def test_kernel_states_its_own_launch_bounds():
    code = "__global__ void __launch_bounds__(f(1),\n2) a(); __global__ void b() { {} }\n"
    code += "template <int n> __launch_bounds__(n) __global__ void c(int) {}"
    assert re.findall(r"enter_kernel(\(\w*\))", as_cpp(code)) == ["()", "(n)"]
    assert as_cpp(code).count("\n") == 2


@pytest.mark.parametrize(
    "code",
    [
        'f("k<<<1, 1>>>(__shared__)");',
        "A<B<C<int>>>(x);",
        "operator<<<T>(a);",
        'R"(")<<<)"',
        "'\"'",
    ],
)
def test_what_only_looks_like_cuda_stays(code):
    assert as_cpp(code) == code
