"""How make reads a BUILD file."""

import cProfile
import os
import pstats

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.checkout import Folder
from tfop.base.errors import UserError
from tfop.project import bazelrc, ops
from tfop.project.build_file import NeedsBazel
from tfop.project.targets import closure, link_order
from tfop.scaffold import starters

FILES = ("__init__.py", "python/ops/x_ops.py", "a.cc", "b.cc", "sub/BUILD", "sub/c.cc")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    for name in FILES:
        (root / "x" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "x" / name).touch()
    (root / "x/sub/BUILD").write_text("cc_library(name = 'private')")
    (root / ".bazelignore").write_text("ignored\n")

    def read(text, cuda=False):
        (root / "x/BUILD").write_text(text)
        return ops.Workspace(root, cuda=cuda).find("x")

    return read


def op(arguments):
    return f"custom_op(name = 'x', srcs = ['a.cc'], {arguments})"


@pytest.mark.parametrize(
    ("srcs", "expected"),
    [
        ("glob(['**/*.cc'])", ["a.cc", "b.cc"]),
        ("glob(['*.cc'], exclude = ['a.*'])", ["b.cc"]),
        ("COMMON + [':b' + '.cc']", ["a.cc", "b.cc"]),
        ("if_cuda(['a.cc'], ['b.cc'])", ["b.cc"]),
    ],
)
def test_reads_plain_expressions(read, srcs, expected):
    found = read(f"COMMON = ['a.cc']\ncustom_op(name = 'x', srcs = {srcs})")
    assert list(map(os.path.basename, found.srcs)) == expected


def test_splits_flags_as_bazel_does(read):
    found = read(op("""copts = ["-O3 -DA='b c'"] + if_cuda(["-DGPU"])"""), cuda=True)
    assert found.copts == ["-O3", "-DA=b c", "-DGPU"]


@pytest.mark.parametrize(
    "text",
    [
        "load('//tf:defs.bzl', an_op = 'custom_op')\nan_op (name = 'x', srcs = ['a.cc'])",
        "S = ['b.cc']; S = ['a.cc']; custom_op(name = 'x', srcs = S)\nS.append('b.cc')",
        "S = ['a.cc']\nD = {}\nD['k'] = S\ncustom_op(name = 'x', srcs = S)",
        "S = ['a.cc']\nT = S + []\nT.append('b.cc')\ncustom_op(name = 'x', srcs = S)",
    ],
)
def test_reads_what_only_looks_doubtful(read, text):
    assert [path.name for path in read(text).srcs] == ["a.cc"]


def test_an_edited_defs_bzl_is_a_macro_of_the_authors(tmp_path):
    project = Folder(tmp_path)
    project.add_op("x", "plain_op.cc")
    project.write("tf/defs.bzl", starters.files()["tf/defs.bzl"].decode())
    assert ops.Workspace(tmp_path).find("x").name == "x"
    project.replace("tf/defs.bzl", "custom_op = _custom_op", "def custom_op(**given): pass")
    with pytest.raises(NeedsBazel, match=r"BUILD:2: .* which //tf:defs\.bzl defines"):
        ops.Workspace(tmp_path).find("x")


def test_an_op_is_found_through_a_link_and_only_once(tmp_path):
    Folder(tmp_path).add_op("outside", "plain_op.cc")
    project = Folder(tmp_path / "project")
    project.add_op("inside", "plain_op.cc")
    for name, target in {"again": "inside", "linked": "../outside", "inside/up": ".."}.items():
        (project / name).symlink_to(target)
    declared = [(str(folder), name) for folder, name in ops.Workspace(project.path).declared()]
    assert declared == [("inside", "inside"), ("linked", "outside")]


def test_bazelrc_is_followed_or_refused(tmp_path):
    (tmp_path / ".bazelrc").write_text(
        "build:a --copt=-DA\nbuild:b -c dbg\nimport %workspace%/more"
    )
    (tmp_path / "more").write_text("build --config=a \\\n --copt '-DB=a b'  # Why\n")
    assert bazelrc.read(tmp_path).copt == ["-DA", "-DB=a b"]
    (tmp_path / "more").write_text("common --config b")
    with pytest.raises(NeedsBazel, match=r"\.bazelrc:2: make cannot honour -c"):
        bazelrc.read(tmp_path)


def test_ignores_other_targets(read):
    assert read("cc_test(name = 't', srcs = select(f()))\n" + op("")).name == "x"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (op("deps = [':helper']"), ":helper in deps"),
        (op("copts = select({'a': []})"), "select()"),
        (op("copts = LOADED"), "LOADED"),
        (op("copts = ['$(TARGET_CPU)']"), "$(TARGET_CPU)"),
        (op("hdrs = ['//other:a.h']"), "//other:a.h"),
        (op("hdrs = [':generated']"), ":generated"),
        (op("py_deps = ['//x:other']"), "//x:other"),
        (op("**MORE"), "**MORE"),
        (f"[{op('')} for _ in [1]]", "inside a loop"),
        ("F = []\nF.append('-g')\n" + op("copts = F"), "F.append"),
        ("F = []\nG = F\nG.append('-g')\n" + op("copts = F"), "G.append"),
        ("F = []\nF += ['-g']\n" + op("copts = F"), "F += "),
        ("F = []\nG = F\nG += ['-g']\n" + op("copts = F"), "G += "),
        ("F = []\n[each.append('-g') for each in [F]]\n" + op("copts = F"), "each.append"),
        ("F = []\nD = {}\nD['k'] = F\nD['k'].append('-g')\n" + op("copts = F"), "].append"),
        ("load(':m.bzl', 'grow')\nF = []\ngrow(F)\n" + op("copts = F"), "grow(F)"),
        ("load(':m.bzl', 'custom_op')\n" + op(""), "custom_op, which :m.bzl defines"),
        ("load(':m.bzl', 'our_op')\nour_op(name = 'x')", "our_op, which :m.bzl defines"),
        ("load(':m.bzl', 'if_cuda')\n" + op("copts = if_cuda([])"), "if_cuda, which"),
        ("genrule(name = 'g', outs = ['a.cc'])\n" + op(""), "made by genrule on line 1"),
        ("cc_import(name = 'i')\n" + op("deps = [':i']"), "which is a cc_import"),
        ("cc_library(name = 'l', include_prefix = 'p')\n" + op("deps = ['l']"), "include_prefix"),
        ("package(features = ['lto'])\n" + op(""), "features"),
    ],
)
def test_refuses_by_name_what_it_cannot_honour(read, text, named):
    with pytest.raises(NeedsBazel, match=r"BUILD:\d+: make cannot honour") as refusal:
        read(text)
    assert named in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (op("colpts = []"), "no argument colpts"),
        (op("copts = '-O3'"), "must be a list of strings"),
        (op("hdrs = ['../a.h']"), "outside the op's folder"),
        (op("copts = ['-a'\n'-b']"), "Put a comma between"),
        (op("hdrs = ['sub/c.cc']"), "belongs to the package x/sub"),
        (op("jax = true"), "write True, and not true"),
        (op("deps = ['//x/sub:private']"), "is not visible from x"),
        (op("deps = ['//ignored:l']"), ".bazelignore lists ignored"),
        ("cc_library(name = 'l', deps = [':l'])\n" + op("deps = [':l']"), "depends on itself"),
        ("custom_op(name = 'x'", "was never closed"),
    ],
)
def test_explains_a_mistake(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


expressions = st.recursive(
    st.sampled_from(["1", "None", "'a.cc'", "''", "'*'", "'/'", "'**a'", "'\"'", "NAME", "{}"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["[{}]", "[{}, {}]", "{} + {}", "glob({})", "if_cuda({}, {})", "{}[{}]"]),
        inner,
        inner,
    ),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.sampled_from(["hdrs", "copts", "deps", "py_deps", "abi"]), expressions)
def test_any_expression_is_read_or_refused(read, argument, expression):
    try:
        assert read(op(f"{argument} = {expression}")).name == "x"
    except UserError as error:
        assert "BUILD:1: " in str(error)


def work_to_read_a_chain(read, length):
    """Counts calls. Each library uses a variable and a glob, and the two libraries before it."""
    lines = ["package(default_visibility = ['//visibility:public'])", "FLAGS = ['-g']"]
    for number in range(length):
        deps = [f":l{each}" for each in range(max(number - 2, 0), number)]
        arguments = f"copts = FLAGS, hdrs = glob(['a.cc']), deps = {deps}"
        lines.append(f"cc_library(name = 'l{number}', {arguments})")
    with cProfile.Profile() as profile:
        deps = read("\n".join([*lines, op(f"deps = [':l{length - 1}']")])).deps
        orders = link_order(deps), closure(deps, dependents_first=False)[::-1]
    for order in orders:
        assert [each.name for each in order] == [f"l{n}" for n in reversed(range(length))]
    return pstats.Stats(profile).total_calls


def test_a_thousand_libraries_in_a_chain_take_linear_work(read):
    assert work_to_read_a_chain(read, 1000) < 11 * work_to_read_a_chain(read, 100)
