"""What `tfop port` does to a library's build files and Python."""

from pathlib import Path

import pytest

from tests.support import old_library
from tests.support.checkout import Folder
from tfop.base.errors import UserError
from tfop.commands.port import run
from tfop.port.cpp import summarize
from tfop.port.python_loads import libraries_of
from tfop.project import Project
from tfop.project.checked_loads import with_checked_loads
from tfop.project.config import Config
from tfop.project.ops import Workspace


@pytest.fixture
def old(tmp_path):
    return lambda files: old_library.write(Folder(tmp_path / "old_library"), files)


@pytest.fixture
def port(capsys):
    def output_of(library, write=True):
        run(Project(library.path), library.path, write, tool="https://example.invalid/tfop.whl")
        return "".join(capsys.readouterr())

    return output_of


@pytest.mark.parametrize("files", [old_library.WITH_BAZEL, old_library.WITH_SETUP_PY])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_shows_a_diff_then_writes_it_once_and_loses_nothing(old, port, files, line_end):
    library = old({name: text.replace("\n", line_end) for name, text in files.items()})
    before = library.state()
    diff = port(library, write=False)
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


def test_old_build_files_keep_what_is_the_authors(old, port):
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


def test_package_of_an_old_build_file_is_listed(old, port):
    library = old({name: text for name, text in old_library.WITH_BAZEL.items() if name != "BUILD"})
    port(library)
    assert 'data = ["//tripling:whole"]' in (library / "BUILD").read_text()


def test_a_project_that_is_up_to_date_stays_as_it_is(old, port):
    library = old(old_library.WITH_SETUP_PY)
    port(library)
    library.append("BUILD", 'cc_library(name = "on_the_host", srcs = ["kernel.cu.cc"])\n')
    library.write("kernel.cu.cc", "")
    library.append("src/ten.h", "inline int Slot(int threadIdx) { return threadIdx; }\n")
    assert port(library) == "There is nothing to change.\n"
    assert not summarize((library / "src/ten.h").read_bytes()).is_cuda


def test_finds_the_sources_of_each_library(old, port):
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


def test_what_cannot_be_done_is_reported_by_file_and_line(old, port):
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
def test_wrong_path_is_explained(old, port, path, message):
    files = old_library.WITH_BAZEL | old_library.WITH_SETUP_PY
    library = old({name: text for name, text in files.items() if "/" in name})
    before = library.state()
    with pytest.raises(UserError, match=message):
        port(Folder(library / path))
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
