"""A BUILD file means what Bazel says. make and pip build the same, or hand over to Bazel."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from tests.support.commands import environment, succeed
from tests.support.docs import blocks
from tfop.build.builder import compilations, libraries_of
from tfop.build.building import builder_for
from tfop.project import Project
from tfop.project.build_file import NeedsBazel
from tfop.project.ops import Workspace
from tfop.project.settings import Settings

FILES = ("a.cc", "b.c", ".hidden.cc", "sub/c.cc", "sub/.dot/d.cc", "own/BUILD", "own/e.cc")
PATTERNS = ["*.cc", "*.c", "**/*.cc", "sub/**", "linked/*.cc", "*/c.cc", ".*.cc", "**/*.c*c"]
STATEMENTS = [
    *["", "MORE = FLAGS + ['-DMORE']", "FLAGS = ['-DAGAIN'] + FLAGS"] * 3,
    *("FLAGS.append('-DLATE')", "SAME = FLAGS\nSAME.append('-DALIAS')", "grow(FLAGS)"),
    *("_ = [each.append('-DLOOP') for each in [FLAGS]]", "SAME = FLAGS\nSAME += ['-DPLUS']"),
]
HEAD = """
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//generated:macros.bzl", "grow")
load("//tf:defs.bzl", an_op = "custom_op")
package(default_visibility = ["//visibility:public"])
"""


def some(*choices):
    return st.lists(st.sampled_from(choices), max_size=3, unique=True)


sources = st.builds(
    lambda include, exclude: f"glob({include}, exclude = {exclude}, allow_empty = True)",
    some(*PATTERNS),
    st.lists(st.sampled_from(PATTERNS), max_size=1),
)
flags = some("-O3", "-DA=1 -DB", "-DTEXT='a b'", '-DQUOTED=\\"x\\"', "-DCOST=$$5", "-UNDEBUG")


@st.composite
def build_files(draw):
    """Libraries in two packages, of which each may depend on the earlier ones, and an op."""
    texts, labels = {"p": HEAD, "q": HEAD}, ["@cc_packages//:zstd"]
    for number in range(draw(st.integers(1, 4))):
        package = draw(st.sampled_from("pq"))
        arguments = {
            "copts": draw(flags),
            "defines": draw(some("SHARED", f"OF_{number}=1", "SPACED='a b'")),
            "local_defines": draw(some("LOCAL", f"ONLY_{number}")),
            "includes": draw(some(".", "sub", "sub/../linked")),
            "linkopts": draw(some(f"-Wl,--defsym=l{number}=1", f"-Lone{number} -Ltwo{number}")),
            "alwayslink": draw(st.booleans()),
            "deps": draw(some(*labels)),
        }
        listed = ", ".join(f"{name} = {value!r}" for name, value in arguments.items())
        texts[package] += f"cc_library(name = 'l{number}', srcs = {draw(sources)}, {listed})\n"
        labels.append(f"//generated/{package}:l{number}")
    texts["op"] = HEAD + (
        f"FLAGS = {draw(flags)}\n{draw(st.sampled_from(STATEMENTS))}\n"
        f"an_op (name = 'drawn', srcs = ['main.cpp'] + {draw(sources)}, copts = FLAGS,"
        f" abi = {draw(st.sampled_from(['native', 'portable']))!r},"
        f" linkopts = ['-Lop'], deps = {list(dict.fromkeys([labels[-1], *draw(some(*labels))]))})\n"
    )
    return texts


@pytest.fixture
def generated(workspace):
    for package in ("p", "q", "op"):
        for name in (*FILES, "ignored/f.cc", "main.cpp", "__init__.py"):
            workspace.write(f"generated/{package}/{name}", "")
        (workspace / f"generated/{package}/linked").symlink_to("sub")
    workspace.write("generated/BUILD", "")
    workspace.write("generated/macros.bzl", "def grow(flags):\n    flags.append('-DGROWN')\n")
    ignored = "".join(f"generated/{package}/ignored\n" for package in ("p", "q", "op"))
    options = "build --copt=-DFROM_RC --cxxopt -DFOR_CPP --conlyopt=-DFOR_C --linkopt=-Lrc\n"
    with (
        workspace.edited(".bazelignore", "artifacts\n", f"artifacts\n{ignored}"),
        workspace.edited(".bazelrc", "build --force_pic\n", f"build --force_pic\n{options}"),
    ):
        yield workspace
    shutil.rmtree(workspace / "generated")


def comparable(arguments):
    """Without the outputs, and with one name for the folders that each route has elsewhere."""
    text = re.sub(r"\0(-isystem|-iquote)\0", r"\0\1", "\0".join(["", *arguments]))
    for pattern, replacement in {
        r"\0-M[DF](\0[^\0]*\.d)?|\0-o\0[^\0]*|\0-frandom-seed[^\0]*": "",
        r"\0-i(quote|system)bazel-out[^\0]*|\0-iquoteexternal[^\0]*": "",
        # The first is overridden, the second concerns paths, and the third is gcc's own choice.
        r"\0-std=c\+\+14|\0-fno-canonical-system-headers|\0-xc(?=\0)": "",
        r"external/local_config_tf/|\.tfop/compared/tf/": "TF/",
        r"external/cc_packages/installed/|\.tfop/downloads/cc-packages/\w+/": "PACKAGES/",
    }.items():
        text = re.sub(pattern, replacement, text)
    return text.split("\0")[1:]


def by_bazel(workspace):
    """The flags of each source of each target, and the link."""
    query = 'mnemonic("CppCompile|CppLink", deps(//generated/op:python/ops/_drawn_ops.so))'
    command = ["bazel", "aquery", "--output=jsonproto", "--include_artifacts=false", query]
    done = subprocess.run(command, cwd=workspace.path, env=environment(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    compiles, link = {}, None
    for arguments in (action["arguments"] for action in json.loads(done.stdout)["actions"]):
        output = arguments[arguments.index("-o") + 1]
        if re.search(r"_drawn_ops(_unchecked)?\.so$", output):
            link = arguments
        elif match := re.search(r"/generated/\w+/_objs/(l\d|drawn)", output):
            compiles[match[1], arguments[arguments.index("-c") + 1]] = comparable(arguments[1:-4])
    return compiles, link


def own_options(link):
    """The files of renames work in any order."""
    words = [word for word in comparable(link) if re.search(r"^-L(one|two|op|rc)|=l\d|@PACK", word)]
    return sorted(words, key=lambda word: word.endswith(".portable"))


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    phases=[Phase.generate],  # Shrinking would take minutes.
    suppress_health_check=list(HealthCheck),
)
@given(build_files())
@pytest.mark.full
def test_both_routes_give_the_compiler_the_same_sources_and_flags(generated, texts):
    for package, text in texts.items():
        generated.write(f"generated/{package}/BUILD", text)
    try:
        op = Workspace(generated.path).find("drawn")
    except NeedsBazel as refusal:
        assert re.search(r"op/BUILD:\d+: .* may change FLAGS", str(refusal))
        assume(False)
    compiles, link = by_bazel(generated)

    project = Project(generated.path, generated.path, True)
    folder = project.state / "compared"
    builder = builder_for(project, Settings(sys.executable), "native", folder=folder)
    assert compiles == {
        (target.name, str(source)): comparable(builder.flags.compile(target, source, op.abi))
        for target, source in compilations(op)
    }
    assert own_options(builder.flags.link(op)) == own_options(link)
    # Bazel marks the objects that a link need not take, and make puts them in an archive.
    optional = re.findall(r"--start-lib \S*/_objs/(l\d)/", " ".join(link))
    order = list(dict.fromkeys(re.findall(r"/_objs/(l\d)/", " ".join(link))))
    assert [each.name for each in libraries_of(op)] == order
    assert [each.name for each in libraries_of(op) if not each.alwayslink] == optional


SCALE = """
#include "portable/op.h"
%s
struct Kernel {
  static portable::Shape shape(const portable::Shape& x) { return x; }
  void compute(portable::Input<float> x, portable::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = FACTOR * x[i];
  }
};
PORTABLE_OP(portable::Op<Kernel>("%s").inputs("x").outputs("y"));
"""
SHOW = """
import sys
for name in sys.argv[1:]:
    print(name, getattr(__import__(name).ops, name)([1.0]).numpy())
"""


def add_scaling_op(project, name, head="", arguments=""):
    project.add_portable_op(name, SCALE % (head, name.capitalize()), arguments)


@pytest.mark.full
def test_vendored_c_and_registrations_link_as_in_bazel(workspace):
    """The library is the one of the manual."""
    workspace.write(
        "third_party/tiny/BUILD", blocks("docs/how-to/dependencies.md", "starlark")[1]["text"]
    )
    workspace.write("third_party/tiny/include/tiny.h", "extern int tiny_factor;\n")
    # `class` shows that it is compiled as C. Nothing refers to the second file.
    workspace.write("third_party/tiny/src/a.c", "int class = 0, tiny_factor = TINY_LEVEL;\n")
    workspace.write(
        "third_party/tiny/src/b.c",
        '#include "tiny.h"\n__attribute__((constructor)) void f(void) { tiny_factor = 5; }\n',
    )
    head = 'extern "C" {\n#include <tiny.h>\n}\n#define FACTOR tiny_factor'
    add_scaling_op(workspace, "vendored", head, "deps = ['//third_party/tiny']")
    for always, expected in ((False, "[2.]"), (True, "[5.]")):
        with workspace.edited("third_party/tiny/BUILD", "srcs =", f"alwayslink = {always}, srcs ="):
            code = f"import sys; sys.argv[1:] = ['vendored']\n{SHOW}"
            assert f"vendored {expected}" in workspace.bazel_python("//vendored:vendored_py", code)
            workspace.succeed("make", "vendored_op")
            assert f"vendored {expected}" in workspace.succeed(sys.executable, "-c", code)
            for built in workspace.path.glob("vendored/python/ops/_*.*"):
                built.unlink()


@pytest.mark.full
def test_pip_builds_with_bazel_what_make_cannot_read(tool, tmp_path):
    project = tool.create(tmp_path / "acme")
    add_scaling_op(project, "wrapped")
    project.replace("wrapped/BUILD", "//tf:defs.bzl", ":team.bzl")
    project.write(
        "wrapped/team.bzl",
        'load("//tf:defs.bzl", stock = "custom_op")\n'
        'def custom_op(**given):\n    stock(copts = ["-DFACTOR=70"], **given)\n',
    )
    choice = "{'@platforms//os:linux': ['-DFACTOR=3'], '//conditions:default': ['-DFACTOR=4']}"
    add_scaling_op(project, "selected", arguments=f"copts = select({choice})")
    add_scaling_op(project, "made", '#include "made/factor.h"', "hdrs = ['factor.h']")
    project.append(
        "made/BUILD",
        "genrule(name = 'g', outs = ['factor.h'], cmd = 'echo \"#define FACTOR 11\" >$@')\n",
    )
    names, expected = ("wrapped", "selected", "made"), "wrapped [70.]\nselected [3.]\nmade [11.]\n"
    project.ship_only(*(f"//{name}:{name}_py" for name in names))
    project.append(".gitignore", "/user.bazelrc\n")
    project.commit()
    for name in names:
        assert re.search(rf"{name}/BUILD:2: make cannot honour", project.fail("make", f"{name}_op"))

    project.succeed("./configure.sh")
    try:
        wheel = project.bazel_wheel("artifacts")
    finally:
        project.succeed("bazel", "clean", "--expunge")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target"]
    succeed(*pip, tmp_path / "by_bazel", wheel)
    # No Bazel is on this PATH.
    succeed(*pip, tmp_path / "by_pip", f"git+{project.path.as_uri()}", PATH="/usr/bin:/bin")
    for site in ("by_bazel", "by_pip"):
        assert succeed(sys.executable, "-c", SHOW, *names, cwd=tmp_path / site).endswith(expected)


@pytest.mark.full
def test_system_library_through_pkg_config(workspace, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/foo.h").write_text('extern "C" int foo();\n')
    (tmp_path / "foo.c").write_text("int foo(void) { return 6; }\n")
    succeed("cc", "-shared", "-fPIC", "foo.c", "-o", "libfoo.so", cwd=tmp_path)
    (tmp_path / "foo.pc").write_text(
        f"includedir={tmp_path}/include\nName: foo\nDescription: foo\nVersion: 1\n"
        f"Libs: -L{tmp_path} -Wl,-rpath,{tmp_path} -lfoo\n"
    )
    (script,) = (
        b["text"] for b in blocks("docs/how-to/dependencies.md", "sh") if "pkg-config" in b["text"]
    )
    workspace.succeed("bash", "-ec", script, PKG_CONFIG_PATH=tmp_path)
    head = "#include <foo.h>\n#define FACTOR foo()"
    add_scaling_op(workspace, "system", head, "deps = ['//third_party/foo']")
    code = f"import sys; sys.argv[1:] = ['system']\n{SHOW}"
    assert "system [6.]" in workspace.bazel_python("//system:system_py", code)
    workspace.succeed("make", "system_op")
    assert "system [6.]" in workspace.succeed(sys.executable, "-c", code)
