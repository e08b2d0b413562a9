"""Portable ops in PyTorch. Only the long tests have it, and cases/in_torch holds most of them."""

import re
import sys

import pytest

from tests.support import built, versions
from tests.support.commands import fail, succeed
from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES
from tests.support.repository import ROOT, environments

PAGE = "docs/how-to/frameworks.md#pytorch"
LIBRARY = "rms_norm/python/ops/_rms_norm_torch.so"
OLDEST, NEWEST = "2.10", "2.16"


def torch_python(version=NEWEST):
    return environments.cached("3.12", f"torch=={version}.*", "numpy", "keras")


def test_library_needs_no_framework(site):
    assert not re.search("libt(orch|ensorflow)", succeed("objdump", "-p", site / LIBRARY))
    undefined = succeed("nm", "--dynamic", "--undefined-only", site / LIBRARY)
    assert not re.search("TF_|torch_|c10", undefined)
    assert "library for PyTorch" in fail(sys.executable, "-m", "tfop", "doctor", site / LIBRARY)


def test_old_pytorch_harms_only_its_own_calls(site, tmp_path):
    (tmp_path / "torch.py").write_text("__version__ = '2.9.1+cpu'\nclass Tensor: pass\n")
    code = "import torch, rms_norm; print('imported'); rms_norm.rms_norm(torch.Tensor(), 1)"
    output = fail(sys.executable, "-c", code, cwd=tmp_path, PYTHONPATH=site)
    assert "imported" in output and "needs PyTorch 2.10 or later" in output


@pytest.mark.long("torch")
@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_same_wheel_passes_on(site, version, tmp_path):
    python = torch_python(version)
    assert "No module named" in fail(python, "-c", "import tensorflow")
    modules = ("calls", "derivatives", "examples", "states", "tracing")
    assert_tests_pass(*(CASES / f"in_torch/{x}.py" for x in modules), python=python, site=site)
    succeed(python, CASES / "in_torch/processes.py", tmp_path / "meeting", PYTHONPATH=site)


@pytest.mark.long("torch")
def test_under_asan_and_ubsan(sanitized):
    site, variables = sanitized
    modules = (CASES / f"in_torch/{x}.py" for x in ("calls", "states"))
    select = "not compiled and not reaches"
    assert_tests_pass(*modules, python=torch_python(), site=site, select=select, **variables)


@pytest.mark.long("torch")
def test_model_trains_on_each_backend_and_moves_to_the_others(site, tmp_path):
    def run(backend):
        python = torch_python() if backend == "torch" else sys.executable
        variables = {"PYTHONPATH": site, "KERAS_BACKEND": backend}
        output = succeed(python, CASES / "keras_images.py", tmp_path, **variables)
        return sorted(re.findall(r"agrees with (\w+)", output))

    assert run("torch") == [] and run("jax") == ["torch"] and run("tensorflow") == ["jax", "torch"]
    assert run("torch") == run("jax") == ["jax", "tensorflow", "torch"]


@pytest.mark.long("torch")
def test_layers_of_keras_hold_mixed_precision_and_states(site, tmp_path):
    for name in ("keras_backends.py", "keras_updates.py", "in_torch/keras_states.py"):
        succeed(torch_python(), CASES / name, tmp_path, PYTHONPATH=site, KERAS_BACKEND="torch")


@pytest.mark.long("torch")
def test_check_op_beside_tensorflow(site):
    python = environments.cached("3.12", versions.REQUIREMENT, f"torch=={NEWEST}.*", "cloudpickle")
    for name in ("checked_in_torch.py", "in_torch/beside_tensorflow.py"):
        assert_tests_pass(CASES / name, python=python, site=site, PYTHONPATH=built.faulty_site())


@pytest.mark.long("torch")
def test_manual(created):
    (commands,), (code,) = blocks(PAGE, "sh"), blocks(PAGE, "python")
    try:
        # The commands would install PyTorch in the environment that the tests share.
        created.succeed("bash", "-ec", commands["text"].splitlines()[0])
        assert '"torch"' in (created / "pyproject.toml").read_text()
        created.succeed("git", "checkout", "pyproject.toml")
        created.succeed("bash", "-ec", "\n".join(commands["text"].splitlines()[1:]))
        for version in (OLDEST, NEWEST):
            created.succeed(torch_python(version), "-c", code["text"])
    finally:
        created.succeed("bash", "-ec", "git checkout -q .; git clean -dfq; rm -rf torch_square")


@pytest.mark.long("torch")
def test_load_where_pytorch_is_the_only_framework(tmp_path):
    python, tool = torch_python(), tmp_path / "tool"
    uv = (sys.executable, "-m", "uv", "pip", "install", "--python", python)
    succeed(*uv, "--target", tool, ROOT / "tool")
    program = CASES / "in_torch/loading.py"
    succeed(python, program, ROOT / "tests/agreement", cwd=tmp_path, PYTHONPATH=tool)
