"""Importing an op package."""

import json
import shutil
import sys

import pytest

from tests.support import wheels
from tests.support.commands import fail, succeed

OPS = "tensorflow_zero_out/python/ops"


@pytest.fixture
def site(installed, tmp_path):
    """An installation that a test may damage."""
    return shutil.copytree(installed, tmp_path / "site")


def test_unbuilt_checkout_gives_the_build_command(checkout):
    output = checkout.fail("python", "-c", "import tensorflow_zero_out")
    assert "ImportError: This copy of tensorflow_zero_out is not built" in output
    assert "make zero_out_op" in output


def test_saved_model_runs_and_differentiates_in_a_new_process(installed, tmp_path):
    wheels.assert_saved_model_moves(installed, tmp_path, sys.executable, sys.executable)


def test_second_package_with_the_same_op_is_refused_and_the_first_works(site):
    shutil.copytree(site / "tensorflow_zero_out", site / "twin")
    code = """
import importlib, sys, tensorflow_time_two
from tensorflow_zero_out import zero_out
for name in [name for name in sys.modules if name.startswith(("tensorflow_ti", "tensorflow_ze"))]:
    importlib.reload(sys.modules[name])
try:
    import twin
except ImportError as error:
    print(error)
print(zero_out([5, 6]).numpy().tolist())
"""
    output = succeed(sys.executable, "-c", code, cwd=site)
    assert "twin defines the op ZeroOut, which is already defined by tensorflow_zero_out" in output
    assert "[5, 0]" in output


def other_string_abi(ops):
    record = json.loads((ops / "_zero_out_ops.json").read_text())
    record["tensorflow"]["abi_flags"] = ["-D_GLIBCXX_USE_CXX11_ABI=0"]
    (ops / "_zero_out_ops.json").write_text(json.dumps(record))


def test_record_tells_cxx_libraries_and_nightlies_apart(site):
    code = f"""
import json, pathlib
path = pathlib.Path("{OPS}/_zero_out_ops.json")
record = json.loads(path.read_text())
assert record["tensorflow"].pop("cxx_library") == "libstdc++"
for change in ({{"cxx_library": "libc++"}}, {{"version": "2.23.0-dev20261202"}}, {{}}):
    path.write_text(json.dumps(record | {{"tensorflow": record["tensorflow"] | change}}))
    try:
        import tensorflow_zero_out
        print("loaded")
    except ImportError as error:
        print(error)
"""
    output = succeed(sys.executable, "-c", code, cwd=site)
    assert "was built with the C++ library libc++, but the installed" in output
    assert "A nightly's build serves that nightly alone.\nInstall a matching" in output
    assert output.count("loaded") == 1 and output.endswith("loaded\n")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda ops: (ops / "_zero_out_ops.so").unlink(), "has no _zero_out_ops.so"),
        (lambda ops: (ops / "_zero_out_ops.so").write_text("x"), "cannot load its library"),
        (lambda ops: (ops / "_zero_out_ops.json").write_text("[]"), "cannot read its build record"),
        (other_string_abi, "was built with -D_GLIBCXX_USE_CXX11_ABI=0"),
    ],
)
def test_unusable_build_is_an_import_error(site, damage, message):
    damage(site / OPS)
    output = fail(sys.executable, "-c", "import tensorflow_zero_out", cwd=site)
    assert f"ImportError: tensorflow_zero_out {message}" in output
