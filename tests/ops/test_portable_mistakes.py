"""What the author of a portable op is told."""

import re
import shutil

import pytest

from tests.support.commands import fail
from tests.support.docs import readme_op
from tests.support.repository import ROOT

COMPUTE = "void compute(op::Context& context, op::Input<T> x, op::Output<T> y) const"
INPUTS, OUTPUTS, MEMBER = '.inputs("x")', '.outputs("y")', "float factor = 2;"
SHAPE = "static op::Shape shape(const op::Shape& x)"
MISTAKES = [
    (INPUTS, '.inputs("x")' * 17, "at most 16"),
    ('"Scale"', '"scale"', "CamelCase"),
    (INPUTS, '.inputs("X")', "lower_snake_case"),
    ('"factor"', '"name"', "is not `name`"),
    (OUTPUTS, '.outputs("x")', "have the same name"),
    (COMPUTE, COMPUTE.removesuffix(" const"), "static or const"),
    (COMPUTE, COMPUTE.replace("void", "T"), "returns void"),
    ("op::Output<T> y", "op::Output<T> y, int n", "and then only Input<T>"),
    ("op::Input<T> x, op::Output<T> y", "op::Output<T> y, op::Input<T> x", "inputs before"),
    ("op::Input<T> x", "op::Input<void*> x", "For a resource or a variant, use abi = 'native'"),
    (INPUTS, '.inputs("x", "z")', "one name for each Input"),
    (OUTPUTS, "", "one name for each Output"),
    ("float, double", "float, float", "different types"),
    (INPUTS, f".default_type<int>(){INPUTS}", "must be one of those"),
    ("&Scale::factor", "2", "An attribute is &Struct::member"),
    ("&Scale::factor", '&Scale::factor, {"a"}', "only an enum or a string"),
    (OUTPUTS, f'{OUTPUTS}.reuse("x", "z")', "names an Input and an Output"),
    (SHAPE, SHAPE.replace("shape(", "rule("), "one public `shape`"),
    (SHAPE, SHAPE.replace("x)", "x, int)"), "one const Shape& for each input"),
    (f"{SHAPE} {{ return x; }}", SHAPE.replace("Shape s", "Shapes<2> s") + ";", "Shapes<N>"),
    (MEMBER, f"{MEMBER} Scale(int);", "default constructor"),
    (MEMBER, f"private: void init(); public: {MEMBER}", "`init` must be public"),
    (MEMBER, f"{MEMBER} void init(int);", "take no arguments"),
    (MEMBER, f"{MEMBER} bool init();", "and return void"),
    (".types<op::Half, op::BFloat16, float, double>()", "", "as many template parameters"),
    ("&Scale::factor", "&Scale::factor, {1, 2}", "Choices are strings"),
    ("context.transform", "context.scratch<int>(1).data(); context.transform", "deleted function"),
    ("[&](T value)", "[&](T value, T other)", "takes one element of each input"),
    ("context.transform", "context.parallel_for(1, 1, [] {}); context.transform", "body takes"),
    ("context.transform", "op::check(false, *this); context.transform", "parts of a message"),
]

USES_TENSORFLOW = """
namespace tensorflow { void Surprise(); }
extern "C" void TF_Log();
[[gnu::constructor]] static void Call() { TF_Log(); tensorflow::Surprise(); }
"""
CRASHES = "[[gnu::constructor]] static void Crash() { __builtin_trap(); }"


def test_readme_op_fits_in_25_lines():
    assert len(readme_op().splitlines()) <= 25


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[each[2] for each in MISTAKES])
def test_mistake_gives_one_error_that_names_it(tmp_path, old, new, message):
    assert old in readme_op()
    (tmp_path / "op.cc").write_text(readme_op().replace(old, new))
    output = fail("c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}", tmp_path / "op.cc")
    (error,) = set(
        re.findall(r"error: .*", output.replace("deleted function", "deleted function\n"))
    )
    assert message in error
    if "context." not in new and "T value" not in new and "Choices" not in message:
        # A fault of the declaration: the error and the quoted line, at the author's PORTABLE_OP.
        assert re.search(r"op\.cc:\d+:1: error: ", output) and len(output.splitlines()) <= 8, output


# Each edit of the ops with claims makes one mistake.
FALSE_DECLARATIONS = [
    (
        '.batched("x", "y")\n                .gradient',
        '.batched("x").gradient',
        "either there or in",
    ),
    ('.summed("d_weight", "d_bias")', '.summed("d_weight", "d_bias", "z")', "either there or in"),
    (".gradient(kProductGrad)", '.batched("a", "y")', "Keep one kind"),
    (".gradient(kProductGrad)", ".stateful()", "one call would stand for several"),
    ('.inputs("d_y", "a", "b")', '.inputs("d_y", "a", "c")', "Each input of the op in .gradient"),
    ('"d_a", "d_b"', '"d_a", "d_c"', "Each output of the op in .gradient"),
    ('"factor", &ProductGrad', '"gain", &ProductGrad', "one of the same name and kind"),
    (
        "Output<T> d_a, Output<T> d_b",
        "Output<T> d_a, Output<float> d_b",
        "differs from its namesake",
    ),
    ('.inputs("d_y", "a", "b")', '.inputs("y", "a", "b")', "or .no_gradient(NAME)"),
    (".gradient(kProductGrad)", '.no_gradient("a")', "of an op that has a .gradient"),
    (
        "Input<T> weight, OptionalInput<T> bias",
        "OptionalInput<T> bias, Input<T> weight",
        "after its",
    ),
    ("const OptionalShape& bias", "const Shape* bias", "a const OptionalShape&"),
]


def test_false_declaration_is_named(tmp_path):
    _, _, sound = (ROOT / "tests/agreement/ops_with_claims.cc").read_text().partition('op.h"')
    # One run of the compiler reads them all. It needs no kernel's code, so there is one type.
    sound = re.sub(
        r"op::TypeList<.*>;", "op::TypeList<float>;", sound.partition("// Sums along")[0]
    )
    code = '#include <complex>\n#include "portable/op.h"\n'
    for number, (old, new, _) in enumerate(FALSE_DECLARATIONS):
        assert sound.count(old) == 1, old
        code += f'#line 1 "op{number}.cc"\nnamespace op{number} {{{sound.replace(old, new)}}}}}\n'
    (tmp_path / "ops.cc").write_text(code)
    output = fail("c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}", tmp_path / "ops.cc")
    for number, (_, _, message) in enumerate(FALSE_DECLARATIONS):
        (error,) = re.findall(rf"op{number}\.cc:.*error: (.*)", output)
        assert message in error


def test_enum_with_other_values_is_refused(tmp_path):
    source = readme_op().replace(MEMBER, f"{MEMBER} enum class Bits {{ k0, k16 = 16 }} bits;")
    (tmp_path / "op.cc").write_text(source.replace("&Scale::factor", '&Scale::bits, {"0", "16"}'))
    output = fail("c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}", tmp_path / "op.cc")
    assert "with the values 0, 1" in output


# By the name of its package, the source of a portable op and what its build must say.
FAILED_BUILDS = {
    "symbols": (readme_op() + USES_TENSORFLOW, ["  TF_Log\n", "  tensorflow::Surprise()\n"]),
    "header": ('#include "tensorflow/core/framework/resource_mgr.h"', ["XLA, set abi = 'native'"]),
    "cuda_header": ('#include "portable/gpu.h"', ["List this file in cuda_srcs"]),
    "taken": (readme_op().replace('"Scale"', '"Mul"'), ["Mul, which TensorFlow already defines"]),
    "twice": (readme_op() + readme_op().partition("};")[2], ["Two PORTABLE_OPs have this name"]),
    "huge_default": (readme_op().replace(MEMBER, "uint64_t factor = -1;"), ["holds at most"]),
    "dtype": (readme_op().replace('"factor"', '"half"'), ["half has the name of a dtype"]),
    "crash": (readme_op() + CRASHES, ["does not load. Look at the constructors"]),
}
IN_A_NATIVE_OP = "Set abi = 'portable'"


def test_make_fails(checkout):
    for name, (source, messages) in FAILED_BUILDS.items():
        checkout.add_portable_op(name, source)
        output = checkout.fail("make", f"{name}_op")
        assert all(message in output for message in messages), output
    checkout.add_op("not_portable", "portable_ops.cc")
    assert IN_A_NATIVE_OP in checkout.fail("make", "not_portable_op")


def test_bazel_fails(workspace):
    for name, (source, _) in FAILED_BUILDS.items():
        workspace.add_portable_op(name, source)
    workspace.add_op("not_portable", "portable_ops.cc")
    names = [*FAILED_BUILDS, "not_portable"]
    try:
        targets = (f"//{name}:{name}_py" for name in names)
        output = workspace.fail("bazel", "build", "--keep_going", *targets)
    finally:
        for name in names:
            shutil.rmtree(workspace / name)
    assert all(re.search(f"ERROR: .*/{name}/BUILD:", output) for name in names), output
    assert all(each in output for _, messages in FAILED_BUILDS.values() for each in messages), (
        output
    )
    assert IN_A_NATIVE_OP in output


# Each edit of the ops with effects makes one mistake.
FALSE_EFFECTS = [
    ('.saved("texts", "weight")', '.saved("texts")', "one name for each DynamicOutput"),
    ('.saved("texts", "weight")', '.saved("texts", "weight").inputs("x")', "has only a name"),
    ("Input<op::BFloat16> scalar", "Input<float> scalar", "takes an Input<T> for each"),
    ("op::BFloat16> scalar) const", "op::BFloat16> scalar)", "`void save(...) const`"),
    (
        '("Agreed>LedgerAdd")',
        '("Agreed>LedgerAdd").saved("x")',
        "Register that with PORTABLE_STATE",
    ),
    ('"Agreed>LedgerAdd"', '"Agreed>TfopAdd"', "for the ops that it derives"),
    ("shape(const Ledger&, const Shape& x)", "shape(Shape, const Shape& x)", "the same class"),
    ("compute(Ledger& ledger, const", "compute(Ledger ledger, const", "a reference to a state"),
    ("op::Variable<T> weights", "Input<T> weights", "each Variable before its other inputs"),
    ("double, op::BFloat16>()", "std::string>()", "cannot hold std::string"),
    ('("Agreed>Momentum")', '("Agreed>Momentum").elementwise()', "cannot be batched, elementwise"),
]


def test_false_state_or_variable_is_named(tmp_path):
    sound = (ROOT / "tests/agreement/ops_with_effects.cc").read_text()
    head, _, body = sound.replace("PORTABLE_OP(kShift);", "").partition("namespace effects {")
    code = f"{head}namespace op = portable;\n"
    for number, (old, new, _) in enumerate(FALSE_EFFECTS):
        assert old in body
        code += f'#line 1 "{number}.cc"\nnamespace n{number} {{{body.replace(old, new)}'
    (tmp_path / "ops.cc").write_text(code)
    includes = (f"-I{ROOT}", f"-I{ROOT}/tests/agreement")
    output = fail("c++", "-std=c++17", "-fsyntax-only", *includes, tmp_path / "ops.cc")
    for number, (_, _, message) in enumerate(FALSE_EFFECTS):
        errors = set(re.findall(rf"(?m)^{number}\.cc:\S+ error: (.*)", output))
        assert len(errors) == 1 and message in errors.pop(), (number, output)
