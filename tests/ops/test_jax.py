"""Portable ops in JAX, where there is no TensorFlow."""

import re
import sys

import pytest

from tests.support import wheels
from tests.support.commands import fail, succeed
from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES, IN_JAX
from tests.support.repository import environments

PAGE = "docs/how-to/frameworks.md#jax"
LIBRARY = "segmentation_ops/python/ops/_segmentation_ops_jax.so"
# The oldest one's jax.export needs absl-py, and does not ask for it.
OLDEST, NEWEST = ("3.10", "jax==0.5.0", "absl-py"), ("3.13", "jax")


def jax_python(version, *requirements):
    return environments.cached(version, *requirements, "hypothesis")


def test_library_needs_no_framework(site):
    assert "libtensorflow" not in succeed("objdump", "--private-headers", site / LIBRARY)
    assert "TF_" not in succeed("nm", "--dynamic", "--undefined-only", site / LIBRARY)
    exported = succeed("nm", "--dynamic", "--defined-only", "--just-symbols", site / LIBRARY)
    assert {name.partition("_")[0] for name in exported.split()} == {"portable"}


def test_doctor_knows_the_library(site):
    assert "library for JAX" in fail(sys.executable, "-m", "tfop", "doctor", site / LIBRARY)


def test_without_jax_the_import_says_what_to_install(site):
    code = "import sys; sys.modules.update(jax=None, tensorflow=None)\n"
    code += "import lists.python.ops._jax_loader"
    assert "pip install -U jax" in fail(sys.executable, "-c", code, cwd=site)


def assert_threads_are_those_of_xla(python, site):
    def started(pool):
        program = CASES / "count_jax_threads.py"
        output = succeed(python, program, PYTHONPATH=site, PORTABLE_THREAD_POOL=pool)
        return int(re.search(r"started: (\d+)", output)[1])

    assert started("") < started("own")


def test_threads_are_those_of_xla(site):
    assert_threads_are_those_of_xla(sys.executable, site)


@pytest.mark.long("frameworks")
@pytest.mark.parametrize("jax", [OLDEST, NEWEST], ids=["oldest", "newest"])
def test_same_file_passes_on(site, jax):
    python = jax_python(*jax)
    assert "No module named" in fail(python, "-c", "import tensorflow")
    assert_tests_pass(IN_JAX, python=python, site=site)
    assert_threads_are_those_of_xla(python, site)


@pytest.mark.long("frameworks")
def test_meshes_between_the_oldest_and_the_newest(site):
    """It has the types of a mesh, as the newest, and moves work out of a scan, as the oldest."""
    assert_tests_pass(
        IN_JAX / "test_meshes.py", python=jax_python("3.11", "jax==0.10.2"), site=site
    )


@pytest.mark.long("frameworks")
def test_under_asan_and_ubsan(sanitized):
    site, variables = sanitized
    assert_tests_pass(IN_JAX / "test_calls.py", python=jax_python(*NEWEST), site=site, **variables)


@pytest.mark.long("frameworks")
def test_manual_gives_one_wheel_for_both_frameworks(created, tmp_path):
    (commands,), (settings,) = blocks(PAGE, "sh"), blocks(PAGE, "toml")
    first, added, layer = (block["text"] for block in blocks(PAGE, "python"))
    try:
        created.succeed("bash", "-ec", commands["text"])
        created.succeed(jax_python(*NEWEST), "-c", first)
        created.replace("my_op/BUILD", '"portable",', '"portable",\n    jax = True,')
        created.write("my_op/jax.py", added)
        created.replace("pyproject.toml", "[tool.tfop]\n", settings["text"])
        created.succeed("tfop", "lint")
        wheel = created.bazel_wheel(tmp_path / "wheel")
    finally:
        created.succeed("bash", "-ec", "git checkout -q .; git clean -dfq; rm -rf fast_square")
    with environments.temporary(
        tmp_path / "env", "3.13", f"{wheel}[jax]", "keras", "scipy"
    ) as python:
        assert "No module named" in fail(python, "-c", "import tensorflow")
        slope = "import jax, my_op.jax; assert jax.grad(my_op.jax.my_op)(3.0) == 6"
        for code in (first, slope, layer):
            succeed(python, "-c", code, cwd=tmp_path, KERAS_BACKEND="jax")
    site = wheels.install(wheel, tmp_path / "site")
    succeed(sys.executable, "-c", layer, cwd=site, KERAS_BACKEND="tensorflow")
