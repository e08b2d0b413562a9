"""CUDA sources with no Bazel: tfop.load, the compilers' own output, and the command for a GPU."""

import re
import sys

import filelock
import packaging
import pytest

from gpu.simulated.compile import as_cpp
from tests.support.checkout import DATA, Folder
from tests.support.commands import fail, succeed
from tests.support.docs import blocks
from tests.support.repository import ROOT, environments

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


@pytest.mark.long("gpu")
def test_transform_moves_16_bytes_at_once(cuda_12, tmp_path):
    source = ROOT / "benchmarks/portable_time_two/cc/portable_time_two.cu.cc"
    flags = ["-x", "cu", "-std=c++17", f"-I{ROOT}", "-arch=sm_80", "-ccbin", "c++", "-ptx"]
    succeed(cuda_12 / "bin/nvcc", *flags, source, "-o", tmp_path / "kernels.ptx")
    kernels = (tmp_path / "kernels.ptx").read_text().split(".entry")[1:]
    packed = [kernel for kernel in kernels if "transform_packs" in kernel.partition("(")[0]]
    assert len(packed) == 6
    for kernel in packed:
        assert len(re.findall(r"(?:ld|st)\.global\.(?:v4\.\w32|v2\.\w64)", kernel)) == 2
        assert not re.search(r"\bdiv\.|\.local", kernel)


MISTAKES = [
    ("sums) const;", "sums);", "needs one public `compute_gpu`"),
    ("gpu, op::Input<float>", "gpu, op::Input<double>", "then the tensors of `compute`"),
    ("KERNEL(kRowSums", "KERNEL(kRowSums, double", "list only types that it has"),
    ('.outputs("sums")', '.outputs("sums").host_memory("y")', "takes names from .inputs"),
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
def test_command_for_a_real_gpu_needs_only_jax():
    python = environments.cached("3.13", "jax[cuda12-local]")
    command = (python, "-m", "benchmarks.gpu")
    output = fail(*command, cwd=ROOT, CUDA_VISIBLE_DEVICES="")
    assert "JAX sees no GPU" in output
    assert "add --simulated" in output and "cuda" in output.partition("JAX says")[2]
    output = succeed(*command, "--simulated", cwd=ROOT)
    assert "Results are right on tfop simulated GPU" in output
    assert output.count("GB/s, a copy") == 8


@pytest.mark.parametrize("module", ["benchmarks.gpu", "tests.gpu_features_in_jax"])
def test_commands_for_a_real_gpu_say_that_jax_is_missing(module):
    assert "has no JAX" in fail(sys.executable, "-S", "-m", module, cwd=ROOT)


def test_commands_for_a_real_gpu_need_few_packages_of_the_tool(tmp_path):
    for package in (filelock, packaging):
        (tmp_path / package.__name__).symlink_to(package.__path__[0])
    if sys.version_info < (3, 11):
        (tmp_path / "tomli").symlink_to(__import__("tomli").__path__[0])
    code = "import sys, benchmarks.jax_site; assert '.tfop' not in str(sys.path)"
    succeed(sys.executable, "-S", "-c", code, cwd=ROOT, PYTHONPATH=tmp_path)


@pytest.mark.long("gpu")
def test_features_in_jax():
    python = environments.cached("3.13", "jax[cuda12-local]")
    output = succeed(python, "-m", "tests.gpu_features_in_jax", "--simulated", cwd=ROOT)
    assert "test_transform) ... ok" in output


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
