"""Importing a package again, or damaged, and converting an op whose rank only Python knows."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support import wheels
from tests.support.checkout import Checkout
from tests.support.commands import succeed
from tests.support.other_process import assert_tests_pass
from tests.support.repository import ROOT
from tests.support.tool import LAST_RELEASE, unpack
from tfop.base.files import copy_files
from tfop.project.runtime import files_beside

PROGRAM = ROOT / "tests/ops/cases/importing.py"
OF_PORTABLE_OPS = "ImportingAgain or Damage or Converting or OwnLayout or Patches"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("importing") / "checkout")
    # The last release wrote a wrapper for each op.
    released = unpack(LAST_RELEASE, tmp_path_factory.mktemp("release"))
    succeed(sys.executable, "-m", "tfop", "new", "fresh", cwd=released, PATH="/usr/bin:/bin")
    shutil.copytree(released / "fresh", checkout / "fresh")
    checkout.replace("fresh/BUILD", 'abi = "portable",', 'abi = "portable", lite = True')
    checkout.add_op("tiled", "tiled_op.cc", "abi = 'portable', lite = True")
    checkout.succeed("make", "fresh_op", "tiled_op")
    return checkout


@pytest.fixture
def packages(built, site, tmp_path):
    for package in (built / "fresh", built / "tiled", site / "segmentation_ops", site / "lists"):
        shutil.copytree(package, tmp_path / "site" / package.name)
    copy_files(files_beside(ROOT, Path("fresh/python/ops/_fresh_ops.so")), tmp_path / "site")
    return tmp_path / "site"


def test_imports_and_conversions(packages, installed):
    shutil.copytree(installed / "tensorflow_zero_out", packages / "tensorflow_zero_out")
    assert_tests_pass(PROGRAM, site=packages)


@pytest.mark.long("hosts")
def test_imports_and_conversions_on_the_oldest_tensorflow(packages, oldest_python):
    assert_tests_pass(PROGRAM, python=oldest_python, site=packages, select=OF_PORTABLE_OPS)


def test_unbuilt_checkout_gives_the_build_command(checkout):
    output = checkout.fail("python", "-c", "import tensorflow_zero_out")
    assert "ImportError: This copy of tensorflow_zero_out is not built" in output
    assert "make zero_out_op" in output


def test_saved_model_runs_and_differentiates_in_a_new_process(installed, tmp_path):
    wheels.assert_saved_model_moves(installed, tmp_path, sys.executable, sys.executable)


@pytest.mark.long("hosts")
def test_make_mends_a_library_that_is_cut_short(built):
    library = "fresh/python/ops/_fresh_ops.so"
    whole = (built / library).read_bytes()
    (built / library).write_bytes(whole[:9000])
    built.succeed("make", "fresh_op")
    assert (built / library).read_bytes() == whole


@pytest.mark.long("hosts")
def test_autoreload_of_ipython(packages, tmp_path):
    target = ("--python", sys.executable, "--target", tmp_path / "ipython")
    succeed(sys.executable, "-m", "uv", "pip", "install", *target, "ipython")
    variables = {"PYTHONPATH": f"{tmp_path}/ipython:{ROOT}", "IPYTHONDIR": tmp_path / "profile"}
    output = succeed(sys.executable, "-m", "tests.ops.cases.autoreload", cwd=packages, **variables)
    slopes = [line for line in output.splitlines() if line.startswith("slope")]
    assert slopes == ["slope 6.0", "slope 15.0", "slope 21.0"] and "Traceback" not in output, output
