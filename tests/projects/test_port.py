"""Whole runs of `tfop port`, and builds of what it wrote. Its rules have unit tests."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import old_library, wheels
from tests.support.checkout import RELEASE
from tests.support.commands import fail, succeed
from tests.support.docs import blocks
from tests.support.releases import python_for, wheel_of
from tests.support.repository import ROOT
from tests.support.versions import MINOR, NEWEST, OLDEST
from tfop.port.python import tensorflow1

SECTION = "docs/how-to/existing-project.md#porting-an-old-op-library"
SHOW, WRITE = (line.split() for line in blocks(SECTION, "sh")[0]["text"].splitlines()[:2])
TRIPLE = "import tripling; print(tripling.triple(2.0).numpy())"
SCALE = "import scaling; print(scaling.halve(3.0).numpy(), scaling.tenfold(3.0).numpy())"


@pytest.fixture
def old(tool, tmp_path):
    return lambda files: old_library.write(tool.folder(tmp_path / "old_library"), files)


def port(library, command=(*WRITE, "--no-check")):
    return succeed(*command, cwd=library.path.parent, **library.variables)


def ported(tool, library):
    library.share_tools()
    port(library)
    tool.lend_to(library)
    return library


def test_commands_of_the_manual_end_with_proof(old):
    library = old(old_library.LAYOUTS["loose_modules"])
    assert "pass --write" in port(library, SHOW)
    output = port(library, WRITE)
    assert re.search(r"ok +triple.so +loads, with 1 op\nok +import tripler +works\n", output)
    assert re.search(r"ok +source/tripler_test.py +1 passed\n", output)
    assert output.endswith("Next: cd old_library && pip install .\n")

    library.append("source/tripler.py", "import absent\ntf.load_op_library('other.so')\n")
    output = fail(*WRITE, cwd=library.path.parent, **library.variables)
    assert re.search(r"FAILS +import tripler +ModuleNotFoundError", output)
    assert re.search(r"FAILS +source/tripler.py +Nothing builds other.so", output)
    assert "The ops do not load" in output and "pip install" not in output


def test_each_name_that_marks_a_module_as_old_is_only_in_tensorflow_1():
    code = (
        "import operator, sys, tensorflow as tf\n"
        "for name in sys.argv[1:]:\n"
        "    *path, last = ('compat.v1.' + name).split('.')\n"
        "    names = ('.'.join(path).replace('v1', each) for each in ('v1', 'v2'))\n"
        "    old, new = operator.attrgetter(*names)(tf)\n"
        "    assert last in dir(old) and last not in dir(new), name"
    )
    succeed(sys.executable, "-c", code, *tensorflow1.ONLY_IN_1.split())


def triple_from(site, module, python=sys.executable):
    code = f"import {module}; print({module}.triple(2.0).numpy())"
    return succeed(python, "-c", code, cwd=site).splitlines()[-1]


@pytest.mark.long("porting")
@pytest.mark.parametrize("layout", [x for x in old_library.LAYOUTS if x != "only_for_the_gpu"])
def test_each_layout_gives_a_wheel_whose_op_runs(tool, old, layout):
    library = old(old_library.LAYOUTS[layout])
    tool.lend_to(library)
    library.share_tools()
    try:
        assert "Next: " in port(library, WRITE)
        assert triple_from(library / ".tfop/port/site", old_library.MODULE_OF[layout]) == "6.0"
    finally:
        library.remove()


@pytest.mark.long("porting")
def test_library_for_the_gpu_alone_builds_and_uses_the_ops_stream(tool, old, cuda_12):
    library = old(old_library.LAYOUTS["only_for_the_gpu"])
    library.share_tools()
    library.variables["TF_CUDA_COMPUTE_CAPABILITIES"] = "7.5"
    output = port(library, WRITE)
    assert "builds with CUDA" in output and "1 not run for want of a GPU" in output
    command = ("tfop", "test", "--config=simulated_gpu", "triple")
    library.succeed(*command)
    library.replace("tripling/triple.cu", ", 0, tfop::Stream()", "")
    assert "default stream" in library.fail(*command)


@pytest.mark.long("porting")
def test_sanitizer_watches_the_library_that_a_loose_module_loads(old):
    library = old(old_library.LAYOUTS["loose_modules"])
    (library / "source/tripler_test.py").rename(library / "source/triple_ops_test.py")
    library.write("source/factor.h", "inline float Factor() { return (new volatile float[1])[1]; }")
    port(library)
    assert "heap-buffer-overflow" in library.fail("tfop", "test", "--config=asan", "triple")


@pytest.mark.long("porting")
def test_release_compiles_protos_and_keeps_loose_modules_for_each_version(tool, old, tmp_path):
    loose = {
        name: text.replace("Triple", "Thrice").replace(".triple", ".thrice")
        for name, text in old_library.LAYOUTS["loose_modules"].items()
    }
    library = ported(tool, old(old_library.LAYOUTS["protos"] | loose))
    library.commit()
    try:
        assert "The sdist works" in library.succeed(*RELEASE, f"TF_VERSIONS={OLDEST} {NEWEST}")
        site = wheels.install(shutil.copy(wheel_of(library), tmp_path), tmp_path / "site")
    finally:
        library.remove()
    for version in (OLDEST, NEWEST):
        for module in ("tripling", "tripler"):
            assert triple_from(site, module, python_for(version)) == "6.0"


def assert_refuses_another_tensorflow(site, record, code):
    text = (site / record).read_text()
    (site / record).write_text(text.replace(json.loads(text)["tensorflow"]["version"], "2.9.1"))
    message = f"ImportError: {Path(record).parts[0]} has a build for TensorFlow 2.9, but {MINOR}"
    assert message in fail(sys.executable, "-c", code, cwd=site)


@pytest.mark.long("porting")
def test_source_in_a_project_becomes_a_package_in_the_wheel(created, tmp_path):
    try:
        created.write("found/ten.h", old_library.WITH_SETUP_PY["src/ten.h"])
        created.write("found/tenfold.cc", old_library.WITH_SETUP_PY["src/tenfold.cc"])
        created.succeed("tfop", "port", "--write", "--no-check", "found/tenfold.cc")
        assert "//found:tenfold_py" in (created / "BUILD").read_text()
        created.succeed("tfop", "wheel", "--op=tenfold", tmp_path)
    finally:
        created.succeed("bash", "-ec", "git checkout -q .; rm -r found")
    site, code = wheels.install(*tmp_path.glob("*.whl"), tmp_path / "site"), "import found"
    assert succeed(
        sys.executable, "-c", f"{code}; print(found.tenfold(2.0).numpy())", cwd=site
    ).endswith("20.0\n")
    assert_refuses_another_tensorflow(site, "found/_tenfold_ops.so.json", code)


@pytest.mark.long("porting")
def test_old_bazel_library_builds_and_its_plain_cc_binary_is_checked(tool, old, tmp_path, cuda_12):
    library = ported(tool, old(old_library.WITH_BAZEL))
    # The wheel needs no edit of the wrapper.
    library.write("tripling/wrapper.py", old_library.WITH_BAZEL["tripling/wrapper.py"])
    library.write("tripling/_triple.so", "A stale build, which setuptools would pack.")
    library.replace("setup.py", "ext_modules", "package_data={'': ['*.so']}, ext_modules")
    try:
        library.succeed("./configure.sh")
        library.succeed("bazel", "build", "--nobuild", "//...")
        site = wheels.install(library.bazel_wheel("cpu"), tmp_path / "site")
        cuda = {
            "TF_NEED_CUDA": 1,
            "CUDA_TOOLKIT_PATH": cuda_12,
            "TF_CUDA_COMPUTE_CAPABILITIES": "7.5",
        }
        library.succeed("./configure.sh", **cuda)
        assert b"TripleOnGpu" in wheels.contents(library.bazel_wheel("gpu"))["tripling/_triple.so"]
    finally:
        library.succeed("bazel", "clean", "--expunge")
    assert succeed(sys.executable, "-c", TRIPLE, cwd=site).endswith("6.0\n")
    assert_refuses_another_tensorflow(site, "tripling/_triple.so.json", TRIPLE)


@pytest.mark.long("porting")
def test_make_test_runs_the_librarys_own_tests(tool, old):
    packing = "import setuptools\nsetuptools.setup(name='scaling', packages=['scaling'])\n"
    library = ported(tool, old(old_library.WITH_SETUP_PY | {"setup.py": packing}))
    test = (
        "import scaling\ndef test_a(): assert scaling.halve(3.0) == 1.5\ndef test_b(): assert 0\n"
    )
    library.write("checks/test_scaling.py", test)
    try:
        output = library.fail("tfop", "test", PYTEST_PLUGINS="tfop.pytest_plugin", PYTHONPATH=ROOT)
    finally:
        library.succeed("bazel", "clean", "--expunge")
    assert "1 failed, 1 passed" in output


@pytest.mark.long("porting")
def test_release_of_own_layouts_serves_each_version(tool, old, tmp_path):
    """With two custom_ops, and a plain cc_binary, so that pip builds the sdist with Bazel."""
    plain = {
        name: text
        for name, text in old_library.WITH_BAZEL.items()
        if name.startswith(("trip", ".bazelrc"))
    }
    # Nothing but setup.py names this file, and the sdist needs it.
    script = old_library.WITH_SETUP_PY["setup.py"].replace('"1.4"', 'open("VERSION").read()')
    script = script.replace("setup(", "setup(packages=['scaling'], ")
    own = {"setup.py": script, "VERSION": "1.4"}
    library = ported(tool, old(old_library.WITH_SETUP_PY | plain | own))
    library.commit()
    try:
        output = library.succeed(*RELEASE, f"TF_VERSIONS={OLDEST} {NEWEST}")
        assert "The sdist works" in output
        site = wheels.install(shutil.copy(wheel_of(library), tmp_path), tmp_path / "site")
    finally:
        library.remove()
    assert (site / "scaling/weights.txt").exists() and len(list(site.rglob("*.so"))) == 3
    for version in (OLDEST, NEWEST):
        assert succeed(python_for(version), "-c", f"{SCALE}; {TRIPLE}", cwd=site).endswith(
            "1.5 30.0\n6.0\n"
        )
