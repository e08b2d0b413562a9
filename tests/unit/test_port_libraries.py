"""What `tfop port` does to a library's build files and Python."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support import old_library
from tests.support.checkout import Folder
from tfop.base.errors import UserError
from tfop.commands.port import run
from tfop.port.cpp import summarize
from tfop.port.python.loads import loads_of
from tfop.project import Project
from tfop.project.checked_loads import with_checked_loads
from tfop.project.config import Config
from tfop.project.ops import Workspace
from tfop.project.sources import source_files


@pytest.fixture
def old(tmp_path):
    return lambda files: old_library.write(Folder(tmp_path / "old_library"), files)


@pytest.fixture
def port(capsys):
    def output_of(library, write=True):
        run(
            Project(library.path),
            library.path,
            write,
            no_check=True,
            tool="https://example.invalid/tfop.whl",
        )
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
    assert port(library).endswith("There is nothing to change.\n")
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
    assert port(library).endswith("There is nothing to change.\n")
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
    assert (library / ".gitignore").read_text().endswith("/scaling/lib/liba.so*\n/scaling/b.so*\n")
    assert not (library / "LICENSE").exists()


def test_what_cannot_be_done_is_reported_by_file_and_line(old, port):
    library = old(old_library.WITH_SETUP_PY)
    library.write("scaling/third.py", "import tensorflow as tf\ntf.load_op_library(find())\n")
    library.write("scaling/torn.py", "tf.load_op_library('b.so')\nif:\n")
    library.append("scaling/__init__.py", "import scaling.third\ntf.contrib.slim\n")
    output = port(library)
    assert "scaling/torn.py:2: No Python can read this" in output
    assert "scaling/third.py:2: The port cannot tell which op library" in output
    assert "scaling/__init__.py:4: tf.contrib is gone" in output


def ops_of(library, cuda=False):
    return {
        str(op.library): ([*map(str, op.srcs + (op.cuda_srcs if cuda else []))], op.copts)
        for op in Workspace(library.path, cuda=cuda).shipped()
    }


STATED = {
    "loose_modules": ("source/triple.so", ["source/triple.cc"], []),
    "root_is_the_package": ("triple.so", ["triple.cc"], []),
    "working_folder": ("tripling/libtriple.so", ["src/triple.cc"], ["-DFACTOR=3"]),
    "two_copies_of_a_helper": (
        "tripling/triple.so",
        ["common/factor.cc", "tripling/triple.cc"],
        [],
    ),
    "genrule": ("tripling/triple.so", ["tripling/triple.cc"], ["-DFACTOR=3"]),
    "behind_a_macro": ("tripling/triple.so", ["tripling/parts/three.cc", "tripling/triple.cc"], []),
    "core_library": (
        "binding/tripling/kernels.so",
        ["binding/triple.cc", "core/on_cpu.cpp"],
        ["-Iinclude", "-DFACTOR=3"],
    ),
}


@pytest.mark.parametrize("layout", STATED)
def test_takes_the_librarys_word_and_a_second_run_agrees(old, port, layout):
    library = old(old_library.LAYOUTS[layout])
    port(library)
    output, sources, copts = STATED[layout]
    ((found, (found_sources, found_copts)),) = ops_of(library).items()
    assert (found, found_sources, found_copts) == (
        output,
        sources,
        copts,
    )
    state = library.state()
    assert "There is nothing to change." in port(library) and library.state() == state


def test_two_libraries_of_one_name_stay_two(old, port):
    loose = old_library.LAYOUTS["loose_modules"].items()
    others = {
        name: text.replace("Triple", "Thrice").replace(".triple", ".thrice") for name, text in loose
    }
    port(library := old(old_library.LAYOUTS["missing_init"] | others))
    assert ops_of(library) == {
        "outer/inner/triple.so": (["outer/inner/triple.cc"], []),
        "source/triple.so": (["source/triple.cc"], []),
    }


def with_script(old, commands):
    files = old_library.LAYOUTS["two_copies_of_a_helper"] | {"tripling/make.sh": commands}
    return old(files | {"tripling/settings.h": ""})


def test_flags_that_change_results_are_kept(old, port):
    flags = "-include settings.h -ffp-contract=off -fPIC -Wall"
    port(library := with_script(old, f"g++ -shared {flags} triple.cc factor.cc -o triple.so"))
    ((_, copts),) = ops_of(library).values()
    assert copts == ["-ffp-contract=off", "-includetripling/settings.h"]


def test_macro_with_two_values_fails_the_port(old, port):
    script = (
        "g++ -c -DK=5 triple.cc; g++ -c -DK=9 factor.cc; g++ -shared triple.o factor.o -o triple.so"
    )
    with pytest.raises(UserError, match="wrong results"):
        port(with_script(old, script))


def test_path_that_a_caller_or_the_user_chooses_stays(old, port):
    library = old(old_library.LAYOUTS["missing_init"])
    lines = (
        "def plugin(p): tf.load_op_library(p)\ntf.load_op_library(os.getenv('L', './triple.so'))\n"
    )
    library.append("outer/inner/loader.py", lines)
    port(library)
    text = (library / "outer/inner/loader.py").read_text()
    assert "_checked_library(p)" in text and "os.getenv('L', os.path.join(" in text


def test_what_may_mean_two_things_or_would_be_lost_is_reported(old, port):
    library = old(old_library.WITH_SETUP_PY)
    library.replace(
        "setup.py", "ext_modules=[", 'ext_modules=[Extension("scaling.fast", ["fast.c"]), '
    )
    library.write("fast.c", "")
    library.write("scaling/old.py", "import tensorflow as tf\ntf.Session()\n")
    library.write("scaling/either.py", "import tensorflow as tf\ntf.nn.dropout(x, 0.1)\n")
    output = port(library)
    assert "It also builds the module scaling.fast" in output
    assert "scaling/either.py:2: The second argument was the share to keep" in output


def test_build_with_cuda_has_its_own_sources(old, port):
    port(library := old(old_library.LAYOUTS["core_library"]))
    ((sources, _),) = ops_of(library, cuda=True).values()
    assert sources == ["binding/triple.cc", "core/on_gpu.cu"]
    assert not Project(library.path).config.needs_cuda


def test_library_for_the_gpu_alone_turns_cuda_on(old, port):
    port(library := old(old_library.LAYOUTS["only_for_the_gpu"]))
    assert Project(library.path).settings(keep_saved=True, python="python").cuda


def test_nothing_of_the_library_runs_without_write_and_no_build_leaves_its_copy(
    old, port, tmp_path
):
    library, mark, kept = (
        old(old_library.LAYOUTS["two_copies_of_a_helper"]),
        tmp_path / "ran",
        tmp_path / "kept",
    )
    kept.write_text("mine")
    library.append("tripling/make.sh", f"touch {mark}\n/bin/rm {kept}\necho lost > {kept}\n")
    assert "takes the facts from tripling/make.sh" in port(library, write=False)
    assert not mark.exists()
    port(library)
    assert mark.exists() and kept.read_text() == "mine"


def test_second_run_corrects_its_own_rule_but_not_the_authors(old, port):
    files = old_library.LAYOUTS["two_copies_of_a_helper"]
    library = old({name: text for name, text in files.items() if name != "tripling/make.sh"})
    library.write("tripling/__init__.py", files["tripling/__init__.py"] + "if:\n")
    port(library)
    guessed = ["tripling/factor.cc", "tripling/triple.cc"]
    assert list(ops_of(library).values()) == [(guessed, [])]
    assert "tripling/triple.so" not in ops_of(library)

    for name in ("tripling/__init__.py", "tripling/make.sh"):
        library.write(name, files[name])
    port(library)
    assert ops_of(library) == {
        "tripling/triple.so": (["common/factor.cc", "tripling/triple.cc"], [])
    }
    assert [each.name for each in (library / "tripling").rglob("__init__.py")] == ["__init__.py"]

    library.replace("BUILD", "    library =", '    copts = ["-DMINE"],\n    library =')
    library.replace("tripling/make.sh", "../common/", "")
    assert "There is nothing to change." in port(library)


def test_git_takes_the_new_files_that_the_old_build_wrote(old, port):
    port(library := old(old_library.WITH_BAZEL | {".gitignore": ".bazelrc\nMakefile\n"}))
    assert {Path(".bazelrc"), Path("Makefile")} <= set(source_files(library.path))


def test_rule_outlives_its_recipe(old, port):
    port(library := old(old_library.LAYOUTS["working_folder"]))
    shutil.rmtree(library / ".before-port")
    assert port(library) == "There is nothing to change.\n"


def test_other_names_for_tensorflow_become_ours(old, port):
    port(library := old(old_library.LAYOUTS["other_names_for_tensorflow"]))
    labels = re.findall(r"@[^\"]*", (library / "tripling/BUILD").read_text())
    assert labels == ["@local_config_tf//:libtensorflow_framework"]
    assert '"//tripling:python"' in (library / "BUILD").read_text()


def test_files_that_the_new_workspace_names_stay(old, port):
    port(library := old(old_library.LAYOUTS["repository_of_its_own"]))
    left = sorted(each.name for each in (library / "build_deps").rglob("*") if each.is_file())
    assert left == ["BUILD", "numbers.BUILD"]
    assert 'deps = ["@numbers"]' in (library / "tripling/BUILD").read_text()


def test_work_that_cannot_be_ordered_fails_the_port_at_its_line(old, port):
    library = old(old_library.LAYOUTS["only_for_the_gpu"])
    library.append("tripling/triple.cu", "void f(cudaStream_t stream) {\n  k<<<SIZES>>>();\n}\n")
    for _ in range(2):
        with pytest.raises(UserError, match=r"Mend tripling/triple\.cu:7"):
            port(library)
    assert (library / "tripling/triple.cu").read_text().splitlines()[5].startswith("#error")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent", "does not exist"),
        ("include", "registers an op"),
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
        ("library_filename='./x.so'", None),
        ("'/usr/lib/x.so'", None),
        ("LOOP", None),
    ],
)
def test_finds_the_library_that_python_loads(argument, expected):
    source = f"NAME = 'x'\nLOOP = LOOP + '.so'\ntf.load_op_library({argument})".encode()
    (load,) = loads_of(Path("/project"), Path("a/b/m.py"), source)
    assert load.path == (expected and Path(expected))
    assert load.names == ([] if argument == "LOOP" else ["x.so"])


def test_function_that_loads_counts_once_for_each_call():
    load = "tf.load_op_library(os.path.dirname(__file__) + '/%s_op.so' % name)"
    source = f"def load(name): return {load}\nload('a')\nload(name='b')\n"
    loads = loads_of(Path("/project"), Path("p/m.py"), source.encode())
    assert [(str(x.path), x.expression) for x in loads] == [
        ("p/a_op.so", None),
        ("p/b_op.so", None),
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
