"""How make reads a BUILD file."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfop.base.errors import UserError
from tfop.project import ops
from tfop.project.build_file import NeedsBazel

FILES = ("__init__.py", "python/ops/x_ops.py", "a.cc", "b.cc", "sub/BUILD", "sub/c.cc")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    for name in FILES:
        (root / "x" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "x" / name).touch()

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
        (op("package = 'a.x'"), "but its folder is x"),
        (op("copts = '-O3'"), "must be a list of strings"),
        (op("hdrs = ['../a.h']"), "outside the op's folder"),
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
