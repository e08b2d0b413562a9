"""Portable ops in JAX, where there is no TensorFlow."""

import sys

import pytest

from tests.support import wheels
from tests.support.commands import fail, succeed, unittest_passes
from tests.support.docs import blocks
from tests.support.portable_ops import IN_JAX, ON_MESHES
from tests.support.repository import environments

PAGE = "docs/how-to/frameworks.md#jax"
LIBRARY = "segmentation_ops/python/ops/_segmentation_ops_jax.so"
# The oldest one's jax.export needs absl-py, and does not ask for it.
OLDEST, NEWEST = ("3.10", "jax==0.5.0", "absl-py"), ("3.13", "jax")
# It has the types of a mesh, as the newest does, and moves work out of a scan, as the oldest does.
BETWEEN = ("3.11", "jax==0.10.2")


def jax_python(version, *requirements):
    return environments.cached(version, *requirements, "hypothesis")


def test_library_needs_no_framework(site):
    assert "libtensorflow" not in succeed("objdump", "--private-headers", site / LIBRARY)
    assert "TF_" not in succeed("nm", "--dynamic", "--undefined-only", site / LIBRARY)
    exported = succeed("nm", "--dynamic", "--defined-only", "--just-symbols", site / LIBRARY)
    assert {name[:13] for name in exported.split()} == {"portable_jax_"}


def test_doctor_knows_the_library(site):
    assert "library for JAX" in fail(sys.executable, "-m", "tfop", "doctor", site / LIBRARY)


def test_without_jax_the_import_says_what_to_install(site):
    code = "import sys; sys.modules.update(jax=None, tensorflow=None)\n"
    code += "import lists.python.ops._jax_loader"
    assert "pip install -U jax" in fail(sys.executable, "-c", code, cwd=site)


def test_calls(site):
    unittest_passes(jax_python(*NEWEST), IN_JAX, site, "Calls", "Transformations")


@pytest.mark.full
@pytest.mark.parametrize("jax", [OLDEST, NEWEST], ids=["oldest", "newest"])
def test_same_source_passes_the_comparisons(site, jax):
    assert "No module named" in fail(jax_python(*jax), "-c", "import tensorflow")
    unittest_passes(jax_python(*jax), IN_JAX, site, EXAMPLES=25)


def test_shard_map_and_stateful_calls(site):
    meshes = ("gradients_under_shard_map", "vmap_over_a_sharded_axis")
    names = ["Stateful", *(f"Meshes.test_{name}" for name in meshes)]
    unittest_passes(jax_python(*NEWEST), ON_MESHES, site, *names)


@pytest.mark.full
@pytest.mark.parametrize("jax", [OLDEST, BETWEEN, NEWEST], ids=["oldest", "between", "newest"])
def test_meshes_and_stateful_calls(site, jax):
    unittest_passes(jax_python(*jax), ON_MESHES, site)


@pytest.mark.full
def test_under_asan_and_ubsan(sanitized):
    site, variables = sanitized
    unittest_passes(jax_python(*NEWEST), IN_JAX, site, "Calls", "Transformations", **variables)


@pytest.mark.full
def test_manual_gives_one_wheel_for_both_frameworks(thin, tmp_path):
    (commands,), (settings,) = blocks(PAGE, "sh"), blocks(PAGE, "toml")
    first, added, layer = (block["text"] for block in blocks(PAGE, "python"))
    try:
        thin.succeed("bash", "-ec", commands["text"])
        thin.succeed(jax_python(*NEWEST), "-c", first)
        thin.replace("my_op/BUILD", '"portable",', '"portable",\n    jax = True,')
        thin.write("my_op/jax.py", added)
        thin.replace("pyproject.toml", "[tool.tfop]\n", settings["text"])
        thin.succeed("tfop", "lint")
        wheel = thin.bazel_wheel(tmp_path / "wheel")
    finally:
        thin.succeed("bash", "-ec", "git checkout -q .; git clean -dfq; rm -rf fast_square")
    with environments.temporary(
        tmp_path / "env", "3.13", f"{wheel}[jax]", "keras", "scipy"
    ) as python:
        assert "No module named" in fail(python, "-c", "import tensorflow")
        slope = "import jax, my_op.jax; assert jax.grad(my_op.jax.my_op)(3.0) == 6"
        for code in (first, slope, layer):
            succeed(python, "-c", code, cwd=tmp_path, KERAS_BACKEND="jax")
    site = wheels.install(wheel, tmp_path / "site")
    succeed(sys.executable, "-c", layer, cwd=site, KERAS_BACKEND="tensorflow")
