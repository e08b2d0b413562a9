"""A BUILD file means what Bazel says. make and pip build the same, or hand over to Bazel."""

import json
import random
import re
import shutil
import sys
import sysconfig

import pytest
from elftools.elf.elffile import ELFFile

from tests.support import wheels
from tests.support.checkout import DATA
from tests.support.commands import succeed
from tests.support.docs import blocks
from tfop.base.errors import UserError
from tfop.build.flags import Flags
from tfop.build.sdk import Sdk
from tfop.project import Project, bazelrc
from tfop.project.ops import Workspace

FILES = ("a.cc", "b.c", ".hidden.cc", "sub/c.cc", "sub/.dot/d.cc", "own/BUILD", "own/e.cc")
PATTERNS = ["*.cc", "*.c", "**/*.cc", "sub/**", "linked/*.cc", "*/c.cc", ".*.cc", "**/*.c*c"]
FLAGS = ["-O3", "-DA=1 -DB", "-DTEXT='a b'", '-DQUOTED=\\"x\\"', "-DCOST=$$5", "-UNDEBUG"]
STATEMENTS = ["", "MORE = FLAGS + ['-DMORE']", "FLAGS = ['-DAGAIN'] + FLAGS"]
HEAD = """
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tf:defs.bzl", an_op = "custom_op")
package(default_visibility = ["//visibility:public"])
"""
SHOW = """
import sys
for name in sys.argv[1:]:
    print(name, getattr(__import__(name).ops, name)([1.0]).numpy())
"""


def drawn_build_files(seed):
    """Yields the packages of some libraries, which may depend on earlier ones, and of an op."""
    draw = random.Random(seed)

    def some(choices, most=3):
        return draw.sample(choices, draw.randint(0, min(most, len(choices))))

    def sources():
        return f"glob({some(PATTERNS)}, exclude = {some(PATTERNS, 1)}, allow_empty = True)"

    labels = ["@cc_packages//:zstd"]
    for number in range(draw.randint(1, 4)):
        arguments = {
            "copts": some(FLAGS),
            "defines": some(["SHARED", f"OF_{number}=1", "SPACED='a b'"]),
            "local_defines": some(["LOCAL", f"ONLY_{number}"]),
            "includes": some([".", "sub", "sub/../linked"]),
            "linkopts": some([f"-Ldrawn{number}", f"-Ldrawn{number}a -Ldrawn{number}b"]),
            "deps": some(labels),
        }
        package, call = f"drawn/{seed}/l{number}", f"name = 'l{number}', srcs = {sources()}"
        listed = ", ".join(f"{name} = {value!r}" for name, value in arguments.items())
        yield package, f"cc_library({call}, {listed})\n"
        labels.append(f"//{package}")
    yield (
        f"drawn/{seed}/op",
        f"FLAGS = {some(FLAGS)}\n{draw.choice(STATEMENTS)}\n"
        f"an_op (name = 'drawn{seed}', srcs = ['main.cpp'] + {sources()}, copts = FLAGS,"
        f" abi = {draw.choice(['native', 'portable'])!r}, linkopts = ['-Ldrawn_op'],"
        f" deps = {list(dict.fromkeys([labels[-1], *some(labels)]))})\n",
    )


@pytest.fixture
def drawn(workspace):
    packages = dict(each for seed in range(20) for each in drawn_build_files(seed))
    for package, text in packages.items():
        workspace.write(f"{package}/BUILD", HEAD + text)
        for name in (*FILES, "ignored/f.cc", "main.cpp", "__init__.py"):
            workspace.write(f"{package}/{name}", "")
        (workspace / package / "linked").symlink_to("sub")
    ignored = "".join(f"{package}/ignored\n" for package in packages)
    options = "build --copt=-DFROM_RC --cxxopt -DFOR_CPP --conlyopt=-DFOR_C\n"
    with (
        workspace.edited(".bazelignore", "artifacts\n", f"artifacts\n{ignored}"),
        workspace.edited(".bazelrc", "build --force_pic\n", f"build --force_pic\n{options}"),
    ):
        yield workspace
    shutil.rmtree(workspace / "drawn")
    (workspace / "compile_commands.json").unlink(missing_ok=True)


def comparable(flags):
    """Leaves out the outputs, and gives one name to the folders that each route has elsewhere."""
    text = re.sub(r"\0(-isystem|-iquote)\0", r"\0\1", "\0".join(["", *flags]))
    for pattern, replacement in {
        r"\0-M[DF](\0[^\0]*\.d)?|\0-frandom-seed[^\0]*": "",
        r"\0-i(quote|system)bazel-out[^\0]*|\0-iquoteexternal[^\0]*": "",
        # The first is overridden, the second concerns paths, and the third is gcc's own choice.
        r"\0-std=c\+\+14|\0-fno-canonical-system-headers|\0-xc(?=\0)": "",
        r"external/local_config_tf/|\.tfop/editor/[^/]+/": "TF/",
        r"external/cc_packages/installed/|\.tfop/downloads/cc-packages/\w+/": "PACKAGES/",
    }.items():
        text = re.sub(pattern, replacement, text)
    return text.split("\0")[1:]


def flags_by_source(commands):
    found = {}
    for arguments in (each["arguments"] for each in commands if "-c" in each["arguments"]):
        end = arguments.index("-c")
        if (source := arguments[end + 1]).startswith("drawn/"):
            found[source] = comparable(arguments[arguments.index("-U_FORTIFY_SOURCE") : end])
    return found


def drawn_link_options(arguments):
    """The files that rename a portable op's symbols work in any order."""
    words = [word for word in comparable(arguments) if re.search("^-Ldrawn|@PACKAGES", word)]
    return sorted(words, key=lambda word: word.endswith(".portable"))


def test_both_routes_give_the_compiler_and_the_linker_the_same_flags(drawn, tmp_path):
    query = 'mnemonic("CppCompile|CppLink", deps(filter("_ops.so$", //drawn/...)))'
    command = 'exec bazel aquery --output=jsonproto --include_artifacts=false "$1" > "$0"'
    drawn.succeed("sh", "-c", command, tmp_path / "actions.json", query)
    actions = json.loads((tmp_path / "actions.json").read_text())["actions"]
    drawn.succeed(sys.executable, "-m", "tfop", "compile-commands")
    by_make = flags_by_source(json.loads((drawn / "compile_commands.json").read_text()))
    assert len(by_make) > 100
    assert by_make == flags_by_source(actions)

    links = {
        found[1]: drawn_link_options(each["arguments"])
        for each in actions
        if (found := re.search(r"/_(drawn\d+)_ops_unchecked\.so ", " ".join(each["arguments"])))
    }
    project = Project.around(drawn.path)
    flags = Flags(project, Sdk(project.sdk, drawn.path), None, None, bazelrc.read(drawn.path))
    ops = map(Workspace(drawn.path).find, links)
    assert len(links) == 20 and any("@PACKAGES" in " ".join(each) for each in links.values())
    assert {op.name: drawn_link_options(flags.link(op)) for op in ops} == links


def add_scaling_op(project, name, head="", arguments=""):
    source = (DATA / "scaling_op.cc").read_text().replace("Scaling", name.capitalize())
    project.add_portable_op(name, f"{head}\n{source}", arguments)


def announcing(word, value="0"):
    """C code that prints a line when its library is loaded."""
    body = f'printf("{word} %d\\n", {value}); fflush(stdout);'
    return f"#include <stdio.h>\n__attribute__((constructor)) static void f(void) {{ {body} }}\n"


def what_was_linked(library):
    """What the constructors print, and the marks of the linker's options, both in order."""
    tensorflow = f"{sysconfig.get_path('purelib')}/tensorflow"
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    printed = succeed(sys.executable, "-c", code, library, LD_LIBRARY_PATH=tensorflow)
    with library.open("rb") as file:
        (paths,) = ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_RUNPATH")
    return re.findall(r"(?m)^\w+ \d$", printed), re.findall(r"/mark/(\w+)", paths.runpath)


def test_both_routes_link_the_same_code_in_the_same_order(workspace):
    vendored = blocks("docs/how-to/dependencies.md", "starlark")[1]["text"]
    workspace.write("linking/tiny/BUILD", vendored)
    workspace.write("linking/tiny/include/tiny.h", "extern int tiny_factor;\n")
    # `class` shows that it is compiled as C. Nothing refers to the second file.
    workspace.write("linking/tiny/src/a.c", "int class = 0, tiny_factor = TINY_LEVEL;\n")
    workspace.write("linking/tiny/src/b.c", announcing("dropped"))
    workspace.write("linking/BUILD", HEAD)
    for name, deps in {"base": [], "left": [":base"], "right": [":base"]}.items():
        workspace.write(f"linking/{name}.c", announcing(name))
        workspace.append(
            "linking/BUILD",
            f"cc_library(name = '{name}', srcs = ['{name}.c'], deps = {deps}, alwayslink = True,"
            f" linkopts = ['-Xlinker -rpath=/mark/{name}'])\n",
        )
    head = 'extern "C" {\n#include <tiny.h>\n}\n#define FACTOR 1\n'
    deps = ["//linking:left", "//linking/tiny", "//linking:right"]
    arguments = f"deps = {deps}, linkopts = ['-Wl,-rpath=/mark/op']"
    add_scaling_op(workspace, "linked", head + announcing("op", "tiny_factor"), arguments)

    option = "build --force_pic --linkopt=-Wl,-rpath=/mark/bazelrc\n"
    with workspace.edited(".bazelrc", "build --force_pic\n", option):
        workspace.succeed("bazel", "build", "//linked:python/ops/_linked_ops.so")
        workspace.succeed("make", "linked_op")
    for folder in (workspace / "bazel-bin", workspace.path):
        assert what_was_linked(folder / "linked/python/ops/_linked_ops.so") == (
            ["op 2", "left 0", "right 0", "base 0"],
            ["op", "left", "right", "base", "bazelrc"],
        )
    shutil.rmtree(workspace / "linked")


def test_both_routes_ship_the_same_data_and_read_the_same_header(workspace):
    arguments = "deps = [':lib'], data = glob(['**/*.json', 'samples/**'])"
    add_scaling_op(workspace, "globbed", '#include "factor.h"', arguments)
    workspace.append(
        "globbed/BUILD", "cc_library(name='lib', hdrs=['lib/factor.h'], includes=['lib'])"
    )
    workspace.write("globbed/lib/factor.h", "#define FACTOR 2\n")
    for name in ("a_test.py", "__pycache__/a.pyc"):
        workspace.write(f"globbed/samples/{name}", "import unittest\n")
    original = (workspace / "BUILD").read_text()
    try:
        workspace.ship_only("//globbed:globbed_py")
        workspace.succeed("make", "globbed_op")  # The first glob then finds its record.
        workspace.succeed(sys.executable, "-m", "tfop", "wheel", "globbed/by_make")
        (by_make,) = (workspace / "globbed/by_make").glob("*.whl")
        files = wheels.contents(workspace.bazel_wheel("globbed/by_bazel")).keys()
        assert files == wheels.contents(by_make).keys()
        assert [name for name in files if "samples" in name] == ["globbed/samples/a_test.py"]

        workspace.write("globbed/factor.h", "#define FACTOR 5\n")
        message = "globbed/factor.h, which no rule lists, and not with globbed/lib/factor.h"
        assert message in workspace.fail("make", "globbed_op")
    finally:
        workspace.write("BUILD", original)
        shutil.rmtree(workspace / "globbed")


MISTAKES = {
    "name = 'my-op'": "Use letters, digits and underscores",
    "name = 'x', package = 'a.b'": 'package is "a.b", but its folder is misused/1',
    "name = 'x', library = '../x.so'": "Give a path below the BUILD file",
    "name = 'x', abi = 'c'": 'abi is "c"',
    "name = 'x', abi = 'portable', library = 'x.so'": "needs tfop's own layout",
    "name = 'x', abi = 'portable', xla_srcs = ['a.cc']": "runs under XLA as it is",
    "name = 'x', abi = 'portable', lite = 'False'": "must be True or False",
    "name = 'x', jax = True": "only a portable op runs in JAX",
    "name = 'x'": "has no srcs",
    "name = 'x', srcs = ['a.cc']": "needs misused/9/__init__.py",
}


def test_both_routes_explain_a_misuse_of_the_macro(workspace, tmp_path):
    for number, (arguments, message) in enumerate(MISTAKES.items()):
        workspace.write(f"misused/{number}/a.cc", "")
        workspace.write(f"misused/{number}/BUILD", f"{HEAD}an_op({arguments})")
        root = tmp_path / str(number)
        shutil.copytree(workspace / f"misused/{number}", root / f"misused/{number}")
        with pytest.raises(UserError, match=f"BUILD:5: .*{re.escape(message)}"):
            Workspace(root).find("x")
    output = workspace.fail("bazel", "query", "--keep_going", "//misused/...")
    shutil.rmtree(workspace / "misused")
    assert [message for message in MISTAKES.values() if message not in output] == []


@pytest.mark.long("dependencies")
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


@pytest.mark.long("dependencies")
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
