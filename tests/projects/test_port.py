"""`tfop port`. test_port_cpp.py has its rules for C++."""

import json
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
from tfop.port.cpp import facts_of
from tfop.port.python_loads import libraries_of
from tfop.project.checked_loads import with_checked_loads
from tfop.project.config import Config
from tfop.project.ops import Workspace

SECTION = "docs/how-to/existing-project.md#porting-an-old-op-library"
SHOW, WRITE = (line.split() for line in blocks(SECTION, "sh")[0]["text"].splitlines()[:2])
TRIPLE = "import tripling; print(tripling.triple(2.0).numpy())"
SCALE = "import scaling; print(scaling.halve(3.0).numpy(), scaling.tenfold(3.0).numpy())"


@pytest.fixture
def old(tool, tmp_path):
    return lambda files: old_library.write(tool.folder(tmp_path / "old_library"), files)


def port(library, command=WRITE):
    return succeed(*command, cwd=library.path.parent, **library.variables)


def ported(tool, library):
    port(library)
    tool.lend_to(library)
    library.share_tools()
    return library


@pytest.mark.parametrize("files", [old_library.WITH_BAZEL, old_library.WITH_SETUP_PY])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_shows_a_diff_then_writes_it_once_and_loses_nothing(old, files, line_end):
    library = old({name: text.replace("\n", line_end) for name, text in files.items()})
    before = library.state()
    diff = port(library, SHOW)
    assert library.state() == before and "pass --write" in diff
    assert "{ return absl::OkStatus(); });  // Status::OK() is success." in diff

    port(library)
    after = library.state()
    for path, content in before.items():
        name = path.relative_to(library.path)
        is_kept = content in (after.get(path), after.get(library / ".before-port" / name))
        assert is_kept or f"--- a/{name}\n" in diff
        assert (
            not content
            or line_end == "\n"
            or b"\n" not in after.get(path, b"").replace(b"\r\n", b"")
            or is_kept
        )
    assert port(library) == "There is nothing to change.\n"
    assert library.state() == after


def test_old_build_files_keep_what_is_the_authors(old):
    library = old(old_library.WITH_BAZEL)
    library.append(
        "tripling/BUILD", 'cc_test(name = "t", deps = ["@theirs//:a", "@gtest//:main"])\n'
    )
    output = port(library)
    last = len((library / "tripling/BUILD").read_text().splitlines())
    assert (
        f"tripling/BUILD:{last}: Nothing defines @gtest" in output
        and "defines @theirs" not in output
    )
    workspace, build = ((library / name).read_text() for name in ("WORKSPACE", "tripling/BUILD"))
    assert '"theirs"' in workspace and "org_tensorflow" not in workspace
    assert (
        (library / ".bazelrc").read_text().endswith("rc\nbuild --copt=-DKEPT\nbuild --copt=-Wall\n")
    )
    assert "@platforms//cpu:x86_64" in build and "# As TensorFlow 1 was built." in build
    assert build.count("-nvcc_options") == 1 and "-x cuda" not in build and "-std=" not in build
    assert "ext_modules=[]" in (library / "setup.py").read_text()


def test_package_of_an_old_build_file_is_listed(old):
    library = old({name: text for name, text in old_library.WITH_BAZEL.items() if name != "BUILD"})
    port(library)
    assert 'data = ["//tripling:whole"]' in (library / "BUILD").read_text()


def test_a_project_that_is_up_to_date_stays_as_it_is(old):
    library = old(old_library.WITH_SETUP_PY)
    port(library)
    library.append("BUILD", 'cc_library(name = "on_the_host", srcs = ["kernel.cu.cc"])\n')
    library.write("kernel.cu.cc", "")
    library.append("src/ten.h", "inline int Slot(int threadIdx) { return threadIdx; }\n")
    assert port(library) == "There is nothing to change.\n"
    assert not facts_of((library / "src/ten.h").read_bytes()).is_cuda


def test_finds_the_sources_of_each_library(old):
    library = old(old_library.WITH_SETUP_PY)
    port(library)
    assert {
        str(op.library): (list(map(str, op.srcs)), op.copts)
        for op in Workspace(library.path).shipped()
    } == {
        "scaling/lib/liba.so": (["src/half.cc", "src/halve.cc"], ["-Iinclude"]),
        "scaling/b.so": (["src/tenfold.cc"], []),
    }
    config = Config.read(library / "pyproject.toml")
    assert (config.document["project"]["version"], config.dependencies) == ("1.4", ["numpy"])
    assert (library / ".gitignore").read_text().endswith("/scaling/b.so*\n/scaling/lib/liba.so*\n")
    assert not (library / "LICENSE").exists()


def test_what_cannot_be_done_is_reported_by_file_and_line(old):
    library = old(old_library.WITH_SETUP_PY)
    library.write("scaling/third.py", "import tensorflow as tf\ntf.load_op_library(find())\n")
    library.write("scaling/python2.py", "tf.load_op_library('b.so')\nprint 'loaded'\n")
    library.write("CMakeLists.txt", "add_definitions(-DNDEBUG)\nadd_definitions(-DSEED=7)\n")
    library.write("scaling/more/BUILD", 'py_test(name = "t", srcs = ["gone_test.py"])\n')
    library.write("vendor/BUILD", "%{template}\n")
    output = port(library)
    assert "CMakeLists.txt:2: The new BUILD file lacks -DSEED=7." in output
    assert "lacks -DNDEBUG" not in output and "more/BUILD:1: gone_test.py does not exist" in output
    assert "vendor/BUILD:1: This file stays as it is" in output
    assert "scaling/python2.py:2: This is not Python 3" in output
    assert "scaling/third.py:13: Only running this" in output
    assert "find()" in (library / "scaling/third.py").read_text().splitlines()[12]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent", "does not exist"),
        ("include", "registers an op"),
        ("tripling", "is a Python package"),
    ],
)
def test_wrong_path_is_explained(old, path, message):
    files = old_library.WITH_BAZEL | old_library.WITH_SETUP_PY
    library = old({name: text for name, text in files.items() if "/" in name})
    before = library.state()
    assert message in library.fail("tfop", "port", "--write", path)
    assert library.state() == before


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("get_path_to_datafile('../x.so')", "a/x.so"),
        ("os.path.join(resource_loader.get_data_files_path(), 'x.so')", "a/b/x.so"),
        ("os.path.dirname(os.path.dirname(__file__)) + '/lib/x.so'", "a/lib/x.so"),
        ("f'{Path(__file__).resolve().parent}/{NAME}.so'", "a/b/x.so"),
        ("Path(__file__).with_name('x.so').as_posix()", "a/b/x.so"),
        ("library_filename='./x.so'", "a/b/x.so"),
        ("'/usr/lib/x.so'", None),
        ("LOOP", None),
    ],
)
def test_finds_the_library_that_python_loads(argument, expected):
    source = f"NAME = 'x'\nLOOP = LOOP + '.so'\ntf.load_op_library({argument})".encode()
    assert libraries_of(Path("/project"), Path("a/b/m.py"), source) == [
        (3, expected and Path(expected))
    ]


@pytest.mark.parametrize(
    "source",
    [
        "#!/usr/bin/env python\n# coding: utf-8\ntf.load_op_library(PATH)",
        '\ufeff"""é"""\r\nfrom __future__ import division\r\né = 1; tf.load_op_library(PATH)\r\n',
        "def keep(f): return f\n@keep\ndef load():"
        "\n\ttry:\n\t\ttf.load_op_library(\n PATH)\n\texcept KeyError: pass\nload()",
    ],
)
def test_a_load_gets_the_check_wherever_it_stands(source, tmp_path):
    (tmp_path / "x.so.py").write_text("choose_library = lambda path: path + '.chosen'")
    checked, loaded = with_checked_loads(source.encode()), []
    framework = type("Framework", (), {"load_op_library": loaded.append})
    exec(checked, {"tf": framework, "PATH": str(tmp_path / "x.so")})
    assert loaded == [f"{tmp_path}/x.so.chosen"]
    assert (
        checked.startswith(source.splitlines()[0].encode())
        and with_checked_loads(checked) == checked
    )


def assert_refuses_another_tensorflow(site, record, code):
    text = (site / record).read_text()
    (site / record).write_text(text.replace(json.loads(text)["tensorflow"]["version"], "2.9.1"))
    message = f"ImportError: {Path(record).parts[0]} has a build for TensorFlow 2.9, but {MINOR}"
    assert message in fail(sys.executable, "-c", code, cwd=site)


@pytest.mark.full
def test_source_in_a_project_becomes_a_package_in_the_wheel(thin, tmp_path):
    try:
        thin.write("found/ten.h", old_library.WITH_SETUP_PY["src/ten.h"])
        thin.write("found/tenfold.cc", old_library.WITH_SETUP_PY["src/tenfold.cc"])
        thin.succeed("tfop", "port", "--write", "found/tenfold.cc")
        assert "//found:tenfold_py" in (thin / "BUILD").read_text()
        thin.succeed("tfop", "wheel", "--op=tenfold", tmp_path)
    finally:
        thin.succeed("bash", "-ec", "git checkout -q .; rm -r found")
    site, code = wheels.install(*tmp_path.glob("*.whl"), tmp_path / "site"), "import found"
    assert succeed(
        sys.executable, "-c", f"{code}; print(found.tenfold(2.0).numpy())", cwd=site
    ).endswith("20.0\n")
    assert_refuses_another_tensorflow(site, "found/_tenfold_ops.so.json", code)


@pytest.mark.full
def test_old_bazel_library_builds_and_its_plain_cc_binary_is_checked(tool, old, tmp_path, cuda_12):
    library = ported(tool, old(old_library.WITH_BAZEL))
    library.write("tripling/wrapper.py", old_library.WRAPPER)  # The wheel needs no edit of it.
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


@pytest.mark.full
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


@pytest.mark.full
def test_release_of_own_layouts_serves_each_version(tool, old, tmp_path):
    """With two custom_ops, and a plain cc_binary, so that pip builds the sdist with Bazel."""
    plain = {
        name: text
        for name, text in old_library.WITH_BAZEL.items()
        if name.startswith(("trip", ".bazelrc"))
    }
    library = ported(tool, old(old_library.WITH_SETUP_PY | plain))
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
