"""One wheel of portable ops, on each TensorFlow."""

import re
import sys
from contextlib import contextmanager

import pytest

from tests.support import wheels
from tests.support.checkout import RELEASE, Checkout
from tests.support.commands import succeed
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import (
    CASES,
    EXAMPLE,
    IN_TENSORFLOW,
    LIBRARY,
    assert_all_tests_pass,
)
from tests.support.repository import ROOT, environments
from tests.support.versions import ALL_FOR_PORTABLE, MINOR
from tfop.environments.known_good import LIMITS


@contextmanager
def python_for(minor, folder):
    if minor == MINOR:
        yield sys.executable
        return
    version = "3.10" if minor < "2.16" else "3.12"
    with environments.temporary(folder, version, f"tensorflow=={minor}.*") as python:
        yield python


def test_wheel_has_no_upper_bound_and_no_trace_of_a_version(portable, site):
    assert wheels.metadata(portable).get_all("Requires-Dist") == ["tensorflow>=2.12", *LIMITS]
    assert len(list(site.rglob("_*_ops.so"))) == 7
    headers = succeed("objdump", "--private-headers", site / LIBRARY)
    assert re.findall(r"(.*)libtensorflow_framework.so.2", headers)[0].split() == ["NEEDED"]
    assert headers.count("libtensorflow") == 1
    exported = succeed("nm", "--dynamic", "--defined-only", "--just-symbols", site / LIBRARY)
    assert all(name.startswith("portable_") for name in exported.split())


def test_installed_library_is_the_wheels(portable, site):
    assert (site / LIBRARY).read_bytes() == wheels.contents(portable)[LIBRARY]


def test_allowed_symbols_are_those_that_the_adapter_uses(site):
    needed = succeed("nm", "--dynamic", "--undefined-only", site / LIBRARY)
    allowed = (ROOT / "portable/tf/symbols.txt").read_text()
    assert set(re.findall(r"\bTF_\w+", needed)) == set(re.findall(r"(?m)^\w+", allowed))
    stub = (ROOT / "portable/tf/functions.h").read_text()
    assert set(re.findall(r"\bTF_\w+", stub)) == set(re.findall(r"(?m)^\w+", allowed))


def test_cases_that_need_variables_of_their_own(site):
    modules = (CASES / "xla_clusters.py", CASES / "out_of_memory.py")
    assert_tests_pass(*modules, site=site, TF_ENABLE_ONEDNN_OPTS=0)


@pytest.mark.long("versions")
@pytest.mark.parametrize("minor", ALL_FOR_PORTABLE)
def test_same_file_passes_on(minor, site, tmp_path):
    """The library registers no op unless it finds each allowed symbol."""
    with python_for(minor, tmp_path / "env") as python:
        assert f"TensorFlow {minor}." in assert_all_tests_pass(python=python, site=site)


@pytest.mark.long("versions")
@pytest.mark.parametrize("width", [16, 32])
def test_narrower_vectors(site, width):
    drawn = IN_TENSORFLOW / "test_segmentation.py"
    assert_tests_pass(drawn, site=site, PORTABLE_VECTOR_BYTES=width, EXAMPLES=40)


@pytest.mark.long("versions")
def test_million_calls_do_not_grow_memory(site):
    output = assert_tests_pass(IN_TENSORFLOW / "test_memory.py", site=site, CALLS=1_000_000)
    assert "1000000 calls" in output


@pytest.mark.long("versions")
def test_xla_can_be_turned_off(site):
    assert_tests_pass(CASES / "xla_clusters.py", site=site, PORTABLE_XLA=0)


def test_refusals_at_the_first_use(site):
    assert_tests_pass(CASES / "first_use.py", site=site)


@pytest.mark.long("versions")
def test_under_asan_and_ubsan(sanitized):
    site, variables = sanitized
    assert b"__asan_report" in (site / LIBRARY).read_bytes()
    assert_all_tests_pass(site=site, CALLS=1000, **variables)


@pytest.mark.long("versions")
def test_c_host_on_conda_forges_libtensorflow(site, conda_forge, tmp_path):
    prefix = conda_forge("libtensorflow", "libtensorflow ==2.19.1 cpu*")
    numbers, model, host = "15203487", tmp_path / "model", tmp_path / "c_host"
    save = CASES / "save_segmentation_model.py"
    expected = succeed(sys.executable, save, model, *numbers, PYTHONPATH=site).splitlines()[-1]
    assert len(set(expected.split())) > 8
    succeed(
        *("cc", ROOT / "examples/c_host/c_host.c", "-o", host, f"-I{prefix}/include"),
        *(f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltensorflow", "-ltensorflow_framework"),
    )
    output = succeed(host, "--model-only", site / LIBRARY, model, *numbers, LD_DEBUG="libs")
    assert expected in output.splitlines()
    assert f"calling init: {prefix}/lib/libtensorflow_framework" in output


@pytest.mark.long("versions")
def test_release_builds_once_and_passes_on_each_version(checkout):
    checkout.ship_only("//examples/segmentation_ops:segmentation_ops_py")
    checkout.append("user.bazelrc", "build --copt=-Werror\n")
    output = checkout.succeed(*RELEASE, TF_VERSIONS=" ".join(ALL_FOR_PORTABLE))
    assert output.count("Building against") == 1
    assert re.findall(r"(?m)^(2\.\d+)\.\* +3\.1\d +passed \(\d\d tests", output) == ALL_FOR_PORTABLE
    (wheel,) = (checkout / "artifacts").glob("*.whl")
    assert wheels.metadata(wheel)["Requires-Dist"] == "tensorflow>=2.12"
    libraries = {name for name in wheels.contents(wheel) if name.endswith(".so")}
    assert libraries == {
        LIBRARY,
        "segmentation_ops/segmentation_ops_lite.so",
        *(LIBRARY.replace("_ops.so", f"_{each}.so") for each in ("jax", "torch")),
    }
    checkout.remove()


@pytest.mark.long("versions")
def test_pip_builds_against_the_oldest(tmp_path):
    source = Checkout(tmp_path / "source", with_venv=False)
    source.ship_only("//examples/segmentation_ops:segmentation_ops_py")
    python = environments.create(tmp_path / "env", "3.10", "pip", "tensorflow==2.12.*")
    source.succeed(python, "-m", "pip", "install", ".")
    assert_tests_pass(EXAMPLE, python=python)
    assert "Version: 2.12." in succeed(python, "-m", "pip", "show", "tensorflow")
