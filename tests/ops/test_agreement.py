"""Every mode gives NumPy's answer, or refuses as the manual says. agreement/ has the program."""

import re
import shutil
import sys

import pytest

from tests.agreement.calls import draw_calls
from tests.agreement.refusals import read_refusals
from tests.ops import test_torch
from tests.ops.test_jax import NEWEST, OLDEST, jax_python
from tests.support import gpu, versions
from tests.support.checkout import Checkout
from tests.support.repository import ROOT, environments

PROGRAM = ("-m", "tests.agreement")
LONG = "--times=50"
BUILD = """load("//tf:defs.bzl", "custom_op")
custom_op(
    name = "agreed",
    srcs = ["ops.cc", "ops_with_claims.cc", "ops_with_effects.cc"],
    hdrs = ["ops.h", "ops_with_effects.h"],
    cuda_srcs = ["ops.cu.cc"],
    abi = "portable",
    jax = True,
    lite = True,
    torch = True,
)
"""


def add_package(checkout):
    checkout.write("agreed/BUILD", BUILD)
    checkout.write("agreed/__init__.py", "")
    for source in (ROOT / "tests/agreement").glob("ops*"):
        shutil.copy(source, checkout / "agreed")
    return checkout


@pytest.fixture(scope="module")
def agreed(tmp_path_factory):
    checkout = add_package(Checkout(tmp_path_factory.mktemp("agreement") / "checkout"))
    checkout.succeed("make", "agreed_op")
    return checkout


@pytest.fixture(scope="module")
def simulated(workspace, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agreement_on_gpu")
    yield gpu.Simulation(add_package(workspace), folder, "//agreed:agreed_py")
    for name in ("simulated", "agreed"):
        shutil.rmtree(workspace / name)


def assert_agrees(output):
    print(output)
    assert re.search(r"\w+: [1-9]\d+ calls, 0 faults", output)


def test_each_refusal_is_of_a_feature_that_the_calls_have():
    features = set().union(*(call.features for call in draw_calls(0, 1)))
    assert all(refusal.features <= features for refusal in read_refusals())


@pytest.mark.parametrize("framework", ["tensorflow", "jax"])
def test_modes_agree(agreed, framework):
    assert_agrees(agreed.succeed(sys.executable, *PROGRAM, framework))


@pytest.mark.long("agreement")
def test_check_op_passes_a_stateful_op_and_exact_attributes(agreed):
    output = agreed.succeed(sys.executable, "-m", "tests.ops.cases.checked_agreement")
    assert "skipped  vectorized_map" in output


@pytest.mark.parametrize(
    "times", ["--times=1", pytest.param(LONG, marks=pytest.mark.long("agreement"))]
)
def test_simulated_gpu_agrees(simulated, times):
    assert_agrees(simulated.succeed(sys.executable, *PROGRAM, "gpu", times))


# Each fault that the test must find has a mode that shows it, and an edit that brings it back.
FAULTS = {
    "float default": (
        ("tensorflow", "--mode=eager", "EchoFloats"),
        (
            "tf/runtime/_runtime/attributes.py",
            "if _as_float(each) == item)",
            "if each == float(f'{item:.6g}'))",
        ),
    ),
    "vectors that are merged as rows": (
        ("jax", "--mode=vmap", "RunningSum"),
        ("tf/runtime/_runtime/rows.py", "max(map(len, batches)) <= 1", "False"),
    ),
    "shard_map gradient": (
        ("jax", "--mode=shard_map", "Scale"),
        (
            "tf/runtime/_runtime/for_jax/meshes.py",
            "    return varying_axes(operands)",
            "    return frozenset()",
        ),
    ),
    "stateful order under XLA": (
        ("tensorflow", "--mode=xla", "Append"),
        ("portable/xla/call.h", "return op.names.is_stateful &&", "return false &&"),
    ),
    "stateful order in JAX": (
        ("jax", "--mode=jit", "Append"),
        (
            "tf/runtime/_runtime/for_jax/internals.py",
            "isinstance(primitive := _primitive(), BaseException)",
            "True",
        ),
    ),
}


@pytest.mark.long("agreement")
@pytest.mark.parametrize("fault", FAULTS)
def test_fault_that_is_put_back_is_found(agreed, fault):
    (framework, mode, op), edit = FAULTS[fault]
    try:
        with agreed.edited(*edit):
            agreed.succeed("make", "agreed_op")
            assert f"[Call(op='{op}'" in agreed.fail(sys.executable, *PROGRAM, framework, mode)
    finally:
        agreed.succeed("make", "agreed_op")


@pytest.mark.long("agreement")
@pytest.mark.parametrize("minor", [versions.OLDEST, versions.NEWEST])
def test_many_calls_agree_in_tensorflow(agreed, minor):
    is_here = minor == versions.MINOR
    python = sys.executable if is_here else environments.cached("3.10", f"tensorflow=={minor}.*")
    assert_agrees(agreed.succeed(python, *PROGRAM, "tensorflow", LONG))


@pytest.mark.long("agreement")
@pytest.mark.parametrize("jax", [OLDEST, NEWEST], ids=["oldest", "newest"])
def test_many_calls_agree_in_jax(agreed, jax):
    assert_agrees(agreed.succeed(jax_python(*jax), *PROGRAM, "jax", LONG))


@pytest.mark.long("torch")
@pytest.mark.parametrize("version", [test_torch.OLDEST, "2.13", test_torch.NEWEST])
def test_modes_agree_in_pytorch(agreed, version, tmp_path):
    """The first two would lose the order of stateful calls under torch.compile."""
    # Its cache would hold a program that an earlier runtime has compiled.
    python, cache = test_torch.torch_python(version), {"TORCHINDUCTOR_CACHE_DIR": tmp_path}
    assert_agrees(agreed.succeed(python, *PROGRAM, "torch", "--times=3", **cache))
