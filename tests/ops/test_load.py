"""tfop.load. Most tests load into this very process, each with op names of its own."""

import os
import pickle
import subprocess
import sys
import sysconfig
import uuid
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from jupyter_client.manager import run_kernel

import tfop.loading
from tests.ops.test_broken_tensorflow import assert_blames_numpy, broken  # noqa: F401
from tests.support.checkout import DATA
from tests.support.commands import environment, succeed
from tests.support.docs import assert_shows, blocks
from tests.support.repository import COMPILE_CACHE, ROOT
from tfop.build.compiler import Compiler

PAGE = "docs/how-to/loading.md"
OP = (DATA / "loaded/portable.cc.in").read_text()
NATIVE = (DATA / "loaded/native.cc.in").read_text()


def op(name, factor=2, head=""):
    return OP % {"name": name, "factor": factor, "head": head}


@pytest.fixture(scope="module")
def load_cache(tmp_path_factory):
    """The cache that all tests share, under an awkward name."""
    link = tmp_path_factory.mktemp("load") / "caché,\t$shared"
    (COMPILE_CACHE / "tfop").mkdir(parents=True, exist_ok=True)
    link.symlink_to(COMPILE_CACHE / "tfop")
    return link


@pytest.fixture(autouse=True)
def in_a_new_folder(load_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("TFOP_CACHE", str(load_cache))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compiled(monkeypatch):
    """Lists what has been compiled since it was last asked."""
    actions, run = [], Compiler.run

    def noting(self, action, command):
        actions.append(action)
        run(self, action, command)

    def since():
        found = [each.removeprefix("Compiling ") for each in actions if "Compiling " in each]
        actions.clear()
        return sorted(found)

    monkeypatch.setattr(Compiler, "run", noting)
    return since


def variables():
    return {"PYTHONPATH": ROOT, "TFOP_CACHE": os.environ["TFOP_CACHE"]}


def test_readme_example_in_a_jupyter_kernel(tmp_path, monkeypatch):
    first, *_ = blocks("README.md", "python")
    assert first["kind"] == "python" and "tfop.load" in first["text"]
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    with run_kernel(kernel_name="python3", env=environment(**variables())) as kernel:

        def run(cell):
            messages = []
            reply = kernel.execute_interactive(cell, timeout=600, output_hook=messages.append)
            texts = (each["content"].get("text", "") for each in messages)
            return "".join(texts) + reply["content"].get("evalue", "")

        assert run(first["text"]).endswith("[2. 3.]\n")
        assert "<source>:8:58: 'z' was" in run(first["text"].replace("+ 1;", "+ z;"))
        assert run(first["text"].replace("+ 1;", "+ 10;")).endswith("[11. 12.]\n")
        check = "check_op(ops.add_one, [([1.0],)], lambda x: x + %d, checks=['values'])"
        run("from tfop.testing import check_op")
        assert run(f"{check % 10}; print('passed')").endswith("passed\n")
        assert "values" in run(check % 1)


def test_example_of_the_manual(capsys):
    (source,), (code,), (error,) = (blocks(PAGE, kind) for kind in ("cpp", "python", "text"))
    Path(source["path"]).write_text(source["text"].replace("* x[i];", "* z;"))
    with pytest.raises(tfop.CompileError) as raised:
        tfop.load("cube.cc")
    assert_shows(f"tfop.CompileError: {raised.value}", error["text"])
    Path(source["path"]).write_text(source["text"])
    exec(code["text"], {})
    assert "gradient" in capsys.readouterr().out


def test_only_the_sources_that_changed_are_compiled(compiled):
    Path("include").mkdir()
    Path("include/factor.h").write_text("#define FACTOR 2\n")
    Path("op.h").write_text('#include "portable/op.h"\n#include <factor.h>\nextern "C" int more();')
    Path("my op.cc").write_text(op("Cached", "FACTOR * more()").replace("portable/op.h", "op.h"))
    Path("more.c").write_text("int more(void) { int class = MORE; return class; }")
    tfop.loading.build(source=op("Earlier"))  # The cache then has the runtime.
    compiled()
    new_to_the_cache = f"-DRUN={uuid.uuid4().hex}"

    def result(more=1):
        copts = f"-Iinclude -DMORE={more} {new_to_the_cache}"
        ops = tfop.load(["my op.cc", "op.h"], Path("more.c"), copts=copts)
        return float(ops.cached(1.0)), compiled()

    assert result() == (2, ["more.c", "my op.cc"])
    Path("include/factor.h").write_text("#define FACTOR 3\n")
    assert result() == (3, ["my op.cc"])
    assert result(more=5) == (15, ["more.c", "my op.cc"])
    Path("include/factor.h").write_text("#define FACTOR 2\n")
    assert result() == (2, [])


def test_header_that_is_only_asked_for_makes_another_op():
    head = '#if __has_include("more.h")\n#define FACTOR 7\n#else\n#define FACTOR 2\n#endif'
    assert tfop.load(source=op("Asking", "FACTOR", head)).asking(1.0) == 2
    Path("more.h").touch()
    assert tfop.load(source=op("Asking", "FACTOR", head)).asking(1.0) == 7


def test_changed_archive_is_linked_again(monkeypatch, tmp_path):
    monkeypatch.setenv("LIBRARY_PATH", str(tmp_path))
    for number in (3, 4):
        Path("n.cc").write_text(f"int number() {{ return {number}; }}")
        succeed("bash", "-ec", "c++ -fPIC -c n.cc; ar rcs libn.a n.o")
        ops = tfop.load(source=op("Archived", "number()", "int number();"), linkopts="-ln")
        assert ops.archived(1.0) == number


def test_changed_shared_library_asks_for_a_restart(tmp_path):
    def load_with(number):
        Path("n.cc").write_text(f"int shared_number() {{ return {number}; }}")
        succeed("c++", "-shared", "-fPIC", "n.cc", "-o", "libshared_number.so")
        source = op("Linked", "shared_number()", "int shared_number();")
        return tfop.load(source=source, linkopts=f"-L. -lshared_number -Wl,-rpath,{tmp_path}")

    assert load_with(3).linked(1.0) == 3
    with pytest.raises(tfop.CompileError, match=r"libshared_number.so has changed.*Restart Python"):
        load_with(4)


def test_library_that_is_cut_short_is_made_again():
    os.truncate(tfop.loading.build(source=op("Mended")).library, 5000)  # A full disk does that.
    assert tfop.load(source=op("Mended")).mended(1.0) == 2


def test_error_and_flags_keep_their_text_in_an_ascii_locale():
    source = op("Accented", "z", "static_assert(sizeof(WORD) == 3);")
    code = f"import tfop.loading; tfop.loading.build(source={source!a}, copts=['-DWORD=\"\\xe9\"'])"
    locale = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment(**variables(), **locale), capture_output=True
    )
    assert b"CompileError: <source>:6:51: 'z' was not declared" in done.stderr


def gradient_of(function):
    import tensorflow as tf

    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return float(tape.gradient(y, x))


def test_each_load_keeps_its_code_and_inherits_the_gradient():
    import tensorflow as tf

    def gradient(ops):
        return gradient_of(ops.acme_edited)

    first, second = (tfop.load(source=op("Acme>Edited", factor)) for factor in (2, 3))
    assert first is tfop.load(source=op("Acme>Edited", 2))
    assert [tf.function(each.acme_edited)(1.0) for each in (first, second)] == [2, 3]
    assert first.op_names == {"Acme>Edited": "Acme>Edited"}
    assert second.op_names["Acme>Edited"].startswith("Acme>Edited_reloaded_")
    with pytest.raises(LookupError, match="No gradient"):
        gradient(second)
    tf.RegisterGradient("Acme>Edited")(lambda _, g: 20 * g)
    assert gradient(second) == 20
    for factor in (1, 30):
        second.register_gradient("Acme>Edited")(lambda _, g, factor=factor: factor * g)
    third = tfop.load(source=op("Acme>Edited", 4))
    assert [gradient(each) for each in (first, second, third)] == [20, 30, 30]


def test_edit_after_an_undo_does_not_get_the_abandoned_gradient():
    for factor in (2, 5):
        ops = tfop.load(source=op("Undone", factor))
        ops.register_gradient("Undone")(lambda _, g, factor=factor: factor * g)
    assert gradient_of(tfop.load(source=op("Undone", 2)).undone) == 2
    assert gradient_of(tfop.load(source=op("Undone", 2, "// An edit.")).undone) == 2


def test_op_does_not_get_the_gradient_of_another_of_its_name():
    import tensorflow as tf

    tf.load_op_library(str(tfop.loading.build(source=op("Namesake", 2)).library))
    tf.RegisterGradient("Namesake")(lambda _, g: 2 * g)  # A package does these two things.
    Path("other.cc").write_text(op("Namesake", 4))
    for ops in (tfop.load(source=op("Namesake", 3)), tfop.load("other.cc")):
        with pytest.raises(LookupError, match="gradient"):
            gradient_of(ops.namesake)
        ops.register_gradient("Namesake")(lambda _, g: 3 * g)


def test_unchanged_source_from_another_folder_is_no_reload(monkeypatch):
    for folder, factor in [("here", 2), ("copy", 2), ("edited", 3)]:
        Path(folder).mkdir()
        Path(folder, "op.cc").write_text(op("Moved", "FACTOR", '#include "factor.h"'))
        Path(folder, "factor.h").write_text(f"#define FACTOR {factor}\n")
    first = tfop.load("here/op.cc")
    assert tfop.load("copy/op.cc") is first and tfop.load("edited/op.cc").moved(1.0) == 3
    monkeypatch.chdir("here")
    assert tfop.load("op.cc") is first
    monkeypatch.chdir("../edited")
    assert tfop.load("op.cc").moved(1.0) == 3


def test_op_that_names_its_own_file_must_be_stateful():
    import tensorflow as tf

    Path("factor").write_text("3")
    head = "struct Factor { int n; Factor(std::string_view text) : n(text[0] - '0') {} };"
    source = op("Fixed", 'context.from_file<Factor>("factor").n', head)
    source = source.replace("compute(", "compute(portable::Context& context, ")
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"Fixed calls.*\.stateful\(\)"):
        tfop.load(source=source).fixed(1.0)
    assert tfop.load(source=source.replace('("y")', '("y").stateful()')).fixed(1.0) == 3


def test_edited_op_keeps_keywords_and_shape_rules():
    import tensorflow as tf

    for factor in (2, 3):
        source = op("Pass", factor).replace("static portable", "int n = 1; portable")
        source = source.replace("x) { return x;", "x) const { return x.with_rank(n);")
        ops = tfop.load(source=source.replace('("y")', '("y").attr("n", &Kernel::n)'))
        traced = tf.function(lambda x, ops=ops: ops.pass_(x)).get_concrete_function(
            tf.TensorSpec(None)
        )
        assert traced.output_shapes.rank == 1 and traced(tf.ones(1)) == factor


def test_model_opens_elsewhere_or_is_refused():
    import keras
    import tensorflow as tf

    def saved(function):
        model = tf.Module()
        model.f = tf.function(
            lambda x: tf.cond(x > 0, lambda: function(x), lambda: x),
            input_signature=[tf.TensorSpec([])],
            autograph=False,
        )
        tf.saved_model.save(model, "model")

    def exported(function):
        layer = keras.layers.Lambda(function, output_shape=(1,))
        keras.Sequential([keras.Input([1]), layer]).export("exported", verbose=False)

    def converted(function):
        traced = tf.function(function).get_concrete_function(tf.TensorSpec([1]))
        converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
        converter.allow_custom_ops = True
        converter.convert()

    def built(function):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            function(1.0)
            builder = tf.compat.v1.saved_model.Builder(f"built{id(function)}")
            builder.add_meta_graph_and_variables(session, ["serve"])

    first, edited = (tfop.load(source=op("Saved", factor)).saved for factor in (2, 3))
    for store in (saved, exported, converted, built):
        store(first)
        with pytest.raises(ValueError, match=r"(?s)the op Saved under the name.*restart Python"):
            store(edited)
    # The refused save has left the earlier model as it was.
    code = """
import sys, tensorflow as tf, tfop
tfop.load(source=sys.argv[1])
print("gives", float(tf.saved_model.load("model").f(1.0)))
"""
    assert "gives 3.0" in succeed(sys.executable, "-c", code, op("Saved", 3), **variables())


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("2 * x[i]", "(portable::check(false, this), 1)", 6, "parts of a message"),
        ('.inputs("x")', '.inputs("x", "z")', 9, "one name for each Input"),
        ("\n\n", '\n#include "absent.h"\n', 2, "absent.h: No such file"),
        ("2 * x[i]", "std::vector<int>(x)[0]", 6, "no matching function"),
        ("2 * x[i]", "({ int elsewhere(); elsewhere(); })", None, "  elsewhere()"),
        ('"Wrong"', '"Abs"', None, "TensorFlow already defines Abs"),
        ("PORTABLE_OP", "// PORTABLE_OP", None, "defines no op"),
        ("portable/op.h", "vector", None, "hold no op"),
        ("\n\n", '\n#include "tensorflow/core/framework/op.h"\n', None, "include both"),
    ],
)
def test_error_is_short_and_at_the_authors_line(old, new, line, message):
    Path("wrong.cc").write_bytes(
        op("Wrong").replace(old, new).replace("\n", "\r\n").encode("utf-8-sig")
    )
    with pytest.raises(tfop.CompileError) as raised:
        tfop.load("wrong.cc")
    assert message in str(raised.value) and len(str(raised.value).splitlines()) <= 4
    assert (raised.value.filename, raised.value.lineno) == (line and "wrong.cc", line)


@pytest.mark.parametrize(
    ("paths", "named", "message"),
    [
        ([], {}, "nothing to compile"),
        (["absent.cc"], {}, "There is no file"),
        (["."], {}, "is a folder"),
        ([op("X")], {}, "Pass it as source="),
        ([], {"cuda_source": 3}, "cuda_source is 3"),
        ([__file__], {}, "End its name in .cc"),
        ([3], {}, "is not a path"),
        ([], {"source": Path("k.cc")}, "a file as load"),
        ([], {"source": op("X"), "copts": "-D'"}, "open quote"),
        ([], {"source": op("X"), "copts": ["--no-such-flag"]}, "--no-such-flag"),
        ([], {"source": op("X"), "config": "msan"}, "asan, tsan, debug"),
        ([], {"source": "\n" * 9, "linkopts": 3}, "Pass a list of flags"),
    ],
)
def test_bad_argument_is_named(paths, named, message):
    with pytest.raises(
        (ValueError, TypeError, FileNotFoundError, tfop.CompileError), match=message
    ):
        tfop.load(*paths, **named)


def test_package_that_breaks_tensorflow_is_named(broken):  # noqa: F811
    packages = sysconfig.get_path("purelib")
    command = (broken.python, DATA / "loaded/print_import_error.py", packages, op("Unloadable"))
    assert_blames_numpy(broken, succeed(*command, **variables()))
    broken.remove("tensorflow")
    assert broken.commands(succeed(*command, **variables())) == [["tensorflow"]]


@pytest.mark.long("loop")
def test_native_op_is_edited_and_loaded_again():
    modules = [tfop.load(source=NATIVE % factor) for factor in (2, 3, 4)]
    assert [each.native_times(5) for each in modules] == [10, 15, 20]
    Path("copy.cc").write_text(NATIVE % 2)  # Unlike the first, it gets precompiled headers.
    assert tfop.load("copy.cc") is modules[0]
    with pytest.raises(tfop.CompileError, match="Restart Python"):
        tfop.load(source=NATIVE % 5 + 'REGISTER_OP_NO_GRADIENT("NativeTimes");')
    with pytest.raises(tfop.CompileError, match=r"<source>:8:.* no member named 'nope'"):
        tfop.load(source=(NATIVE % 5).replace("set_output", "nope"))
    with pytest.raises(tfop.CompileError, match="NewRootScope"):
        tfop.load(DATA / "unexported_op.cc")


@pytest.mark.long("loop")
def test_native_op_with_an_xla_kernel_is_loaded_again():
    import tensorflow as tf

    folder = ROOT / "tensorflow_time_two/cc"
    files = [*folder.glob("ops/*.cc"), *folder.glob("kernels/*[sa].cc")]
    for extra in ("", "int edited;"):
        ops = tfop.load(files, source=extra, copts=["-iquote", ROOT])
        np.testing.assert_equal(tf.function(ops.time_two, jit_compile=True)([1.5]).numpy(), [3])
    assert "_reloaded_" in ops.op_names["TimeTwo"]


def test_function_closure_and_result_reach_a_new_process():
    two_outputs = op("Sent", 3).replace(
        "Output<float> y", "Output<float> y, portable::Output<float> z"
    )
    ops = tfop.load(
        source=two_outputs.replace('("y")', '("y", "z")').replace("y[i] =", "z[i] = y[i] =")
    )
    ops.register_gradient("Sent")(lambda _, d_y, d_z: ops.sent(d_y + d_z).y)
    Path("plain").write_bytes(pickle.dumps([ops.sent(1.0), ops.sent]))
    Path("closure").write_bytes(cloudpickle.dumps(lambda x: ops.sent(x).z))
    code = """
import pickle, sys, jax
closure = pickle.load(open("closure", "rb"))
in_jax = jax.grad(closure)(2.0), "tensorflow" in sys.modules
result, function = pickle.load(open("plain", "rb"))
print(*in_jax, float(result.z), float(function(2.0).y))
"""
    assert "3.0 False 3.0 6.0" in succeed(
        sys.executable, "-W", "error::RuntimeWarning", "-c", code, **variables()
    )


def test_gradient_op_needs_a_portable_op_of_its_own():
    source = (ROOT / "tests/agreement/ops_with_claims.cc").read_text().replace("Agreed>", "Lone>")
    with pytest.raises(ImportError, match=r"Lone>Affine names Lone>AffineGrad.*PORTABLE_OP"):
        tfop.load(source=source.replace("PORTABLE_OP(kAffineGrad);", ""), copts="-O0").op_names  # noqa: B018
