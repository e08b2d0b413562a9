"""Imports op packages again, and damaged. test_importing.py runs this in a folder of packages.

The cases share one process, as each import of TensorFlow takes seconds.
"""

import importlib
import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError

sys.dont_write_bytecode = True  # An edit within a second may look like no edit.
WRAPPER, LOADER = "fresh.python.ops.fresh_ops", "fresh.python.ops._op_loader"
OPS = Path("fresh/python/ops").absolute()
LIBRARY, RECORD = OPS / "_fresh_ops.so", OPS / "_fresh_ops.json"
REGISTRATIONS = """
import tensorflow as tf
from tensorflow.python.ops.parallel_for.pfor import RegisterPForWithArgs, wrap

from tiled.kinds import Boxed

tf.no_gradient("Tiled")


@RegisterPForWithArgs("Tiled", factor=1)
def batched(batch, op_type, factor):
    return wrap(batch.stacked_input(0) * MARK * factor, True)


@tf.RegisterGradient("TiledOverride")
def override(op, gradient):
    return gradient * MARK


@tf.experimental.dispatch_for_api(tf.reverse, {"tensor": Boxed})
def reverse(tensor, axis, name=None):
    return MARK


@tf.experimental.dispatch_for_unary_elementwise_apis(Boxed)
def elementwise(api, x):
    return MARK


class Named(tf.experimental.ExtensionType):
    __name__ = "tiled.Named"
    value: tf.Tensor


@tf.keras.utils.register_keras_serializable("tiled")
class Marked(tf.keras.layers.Layer):
    mark = MARK
"""


def modules_of(package):
    return [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]


def forget(package):
    for name in modules_of(package):
        del sys.modules[name]


def slope(function, x=3.0):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x).numpy().tolist()


@contextmanager
def replaced(path, content):
    """With another file, as a build does. Writing into a loaded library would crash."""
    aside = path.rename(f"{path}.aside")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        yield
    finally:
        aside.replace(path)


def edited(path, old, new):
    assert old in path.read_text()
    return replaced(path, path.read_text().replace(old, new))


class Case(unittest.TestCase):
    def setUp(self):
        forget("fresh")
        self.fresh = importlib.import_module("fresh")
        self.scratch = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.scratch)

    def load_library(self, library):
        return sys.modules[LOADER].load_library(library, "Someone")

    def import_anew(self, package):
        forget(package)
        importlib.invalidate_caches()
        return importlib.import_module(package)


class ImportingAgain(Case):
    def test_each_module_reloads(self):
        import segmentation_ops

        segmentation_ops.lite_delegate()
        for name in 2 * [*modules_of("fresh"), *modules_of("segmentation_ops")]:
            importlib.reload(sys.modules[name])
            self.assertEqual(slope(self.fresh.fresh), 6)
        pool = self.import_anew("segmentation_ops").max_pool_with_argmax
        self.assertEqual(slope(lambda x: pool(x)[0], [[[[1.0], [2.0]]]]), [[[[0], [1]]]])
        self.assertEqual(sys.modules[LOADER].LOADED_OPS, {"Fresh"})
        watched = [getattr(finder, "tfop_package", None) for finder in sys.meta_path]
        self.assertEqual(watched.count("fresh"), 1)

    def test_an_edited_gradient_takes_effect(self):
        with edited(OPS / "fresh_ops.py", "return 2 *", "return 5 *"):
            importlib.reload(sys.modules[WRAPPER])
            self.assertEqual(slope(self.fresh.fresh), 15)
        self.assertEqual(slope(self.import_anew("fresh").fresh), 6)

    def test_a_failed_reload_keeps_the_gradient(self):
        with edited(OPS / "fresh_ops.py", "_ops = ", "_ops = 1 / 0 + "):
            self.assertRaises(ZeroDivisionError, importlib.reload, sys.modules[WRAPPER])
        self.assertEqual(slope(self.fresh.fresh), 6)

    def test_every_kind_of_registration_is_renewed(self):
        Path("tiled/kinds.py").write_text(
            "import tensorflow as tf\nclass Boxed(tf.experimental.ExtensionType): x: tf.Tensor"
        )
        for mark in (2, 3, 4):
            Path("tiled/extras.py").write_text(f"MARK = {mark}{REGISTRATIONS}")
            if mark == 3:
                importlib.reload(sys.modules["tiled.extras"])
            else:
                tiled = self.import_anew("tiled")
                importlib.import_module("tiled.extras")
            boxed = sys.modules["tiled.kinds"].Boxed(1.0)
            self.assertEqual([tf.reverse(boxed, [0]), tf.abs(boxed)], [mark, mark])
            batched = tf.vectorized_map(partial(tiled.ops.tiled, times=1), tf.ones([2, 1, 1, 1, 1]))
            self.assertEqual(batched.numpy().ravel().tolist(), [mark, mark])
            self.assertEqual(tf.keras.utils.get_registered_object("tiled>Marked").mark, mark)

    def test_others_still_clash(self):
        Path("rival.py").write_text("import tensorflow as tf\ntf.RegisterGradient('Fresh')(print)")
        for _ in range(2):
            self.assertRaisesRegex(KeyError, "two gradient", self.import_anew, "rival")
        shutil.copy("rival.py", "fresh/second.py")
        self.assertRaisesRegex(KeyError, "two gradient", self.import_anew, "fresh.second")
        self.import_anew("tiled")
        shutil.copy("rival.py", "tiled/rival.py")
        for _ in range(2):
            self.assertRaisesRegex(KeyError, "two gradient", self.import_anew, "tiled.rival")

    def test_a_rebuilt_library_asks_for_a_restart(self):
        with replaced(LIBRARY, LIBRARY.read_bytes()):
            self.import_anew("fresh")
        with replaced(LIBRARY, LIBRARY.read_bytes() + b"new"):
            self.assertRaisesRegex(ImportError, "Restart Python", self.import_anew, "fresh")


class Damage(Case):
    def test_only_a_missing_loader_means_not_built(self):
        def import_and_use():
            self.import_anew("fresh").lite_delegate()

        for loader, unbuilt in (("_op_loader", "is not built"), ("_lite_loader", "no delegate")):
            with replaced(OPS / f"{loader}.py", "import absent_helper"):
                self.assertRaisesRegex(ModuleNotFoundError, "absent_helper", import_and_use)
                (OPS / f"{loader}.py").unlink()
                self.assertRaisesRegex(ImportError, unbuilt, import_and_use)

    def cuts_of(self, whole):
        size = len(whole)
        yield from (whole[:n] for n in [*range(130), *range(130, size, 4093), size - 64, size - 1])
        yield whole[: size // 2].ljust(size, b"\0")

    def test_library_that_is_cut_short(self):
        library = self.scratch / LIBRARY.name
        shutil.copy(RECORD, self.scratch)
        for content in self.cuts_of(LIBRARY.read_bytes()):
            library.write_bytes(content)
            self.assertRaisesRegex(
                ImportError, "^Someone .* cut short.*\nReinstall", self.load_library, library
            )

    def test_shipped_dependency_that_is_cut_short(self):
        (self.scratch / "libs").mkdir()
        link = ["gcc", "-shared", "-xc", "/dev/null", "-Wl,--no-as-needed,-rpath,$ORIGIN/libs"]
        subprocess.check_call([*link, "-o", "libs/libhelp.so"], cwd=self.scratch)
        subprocess.check_call([*link, "-Llibs", "-lhelp", "-o", LIBRARY.name], cwd=self.scratch)
        shutil.copy(RECORD, self.scratch)
        library, helper = self.scratch / LIBRARY.name, self.scratch / "libs/libhelp.so"
        self.assertRaisesRegex(ImportError, "defined by fresh", self.load_library, library)
        helper.write_bytes(helper.read_bytes()[:5000])
        self.assertRaisesRegex(ImportError, "libhelp.so: it is cut", self.load_library, library)

    def test_delegate_that_is_cut_short(self):
        delegate = Path("fresh/fresh_lite.so")
        for content in self.cuts_of(delegate.read_bytes()):
            with replaced(delegate, content):
                self.assertRaisesRegex(ImportError, "cut short", self.fresh.lite_delegate)
        self.assertTrue(self.fresh.lite_delegate())

    def test_import_from_a_zip(self):
        archive = shutil.make_archive(f"{self.scratch}/ops", "zip", base_dir="fresh")
        with mock.patch.object(sys, "path", [archive, *sys.path]):
            message = "from the archive .*ops.zip.*\nInstall"
            self.assertRaisesRegex(ImportError, message, self.import_anew, "fresh")
            forget("fresh")
            with mock.patch("importlib.util.find_spec", return_value=None):  # As with LiteRT alone.
                package = importlib.import_module("fresh")
            self.assertRaisesRegex(ImportError, message, package.lite_delegate)

    def damaged_records(self):
        portable = json.loads(RECORD.read_text())
        texts = dict.fromkeys(("distribution", "builder", "compiler", "cxx_library"), "x")
        needs = {"version": tf.__version__, "abi_flags": [], **texts}
        native = portable | {"abi": "native", "tensorflow": needs}
        for wrong in (None, True, 2.12, [2], [["a"]]):
            yield wrong
            for key in ("format", "abi", "ops", "tensorflow"):
                yield portable | {key: wrong}
            yield portable | {"tensorflow": {"oldest": wrong}}
            yield from (native | {"tensorflow": needs | {key: wrong}} for key in needs)
        for version in ("", "2", "2.x", "v2.12", "2.12.", "2,12", "2.12\n", "2." + "9" * 5000):
            yield portable | {"tensorflow": {"oldest": version}}
            yield native | {"tensorflow": needs | {"version": version}}
        yield from (portable | change for change in ({"ops": "Fresh"}, {"abi": "c"}, {"format": 2}))

    def test_damaged_record(self):
        for content in [*map(json.dumps, self.damaged_records()), "", "[" * 99999, b"\xff"]:
            with self.subTest(content[:200]), replaced(RECORD, content):
                self.assertRaisesRegex(ImportError, RECORD.name, self.load_library, LIBRARY)
        with edited(RECORD, '"Fresh"', '"Absent"'):
            self.assertRaisesRegex(ImportError, "defines no op Absent", self.load_library, LIBRARY)
        self.assertEqual(self.load_library(LIBRARY).fresh(3.0), 9)


class Converting(Case):
    def convert(self, rest, *, saved=False, flex=False):
        tiled = self.import_anew("tiled").ops.tiled
        model, spec = tf.Module(), tf.TensorSpec([1, 2, 2, 1])
        model.f = tf.function(lambda x: rest(tiled(x)), input_signature=[spec], autograph=False)
        function = model.f.get_concrete_function()
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function], model)
        if saved:
            tf.saved_model.save(model, self.scratch, function)
            converter = tf.lite.TFLiteConverter.from_saved_model(str(self.scratch))
        converter.allow_custom_ops = True
        if flex:
            converter.target_spec.supported_ops.add(tf.lite.OpsSet.SELECT_TF_OPS)
        return converter.convert()

    def convolve(self, x):
        return tf.nn.conv2d(tf.nn.relu(x), np.ones([2, 2, 1, 1], np.float32), 1, "VALID")

    def test_error_names_the_op_and_the_cure(self):
        for saved in (False, True):
            with self.assertRaisesRegex(ConverterError, "(?s)Conv2D.* from Tiled.*partial_shape"):
                self.convert(self.convolve, saved=saved)

    def test_what_needs_no_rank_still_converts(self):
        from tiled.python.ops._lite_loader import load_delegate

        for rest in (tf.nn.relu, lambda y: self.convolve(tf.reshape(y, [2, 2, 2, 1]))):
            interpreter = tf.lite.Interpreter(
                model_content=self.convert(rest), experimental_delegates=[load_delegate("tiled")]
            )
            x = np.ones([1, 2, 2, 1], np.float32)
            (y,) = interpreter.get_signature_runner()(x=x).values()
            np.testing.assert_array_equal(y, rest(tf.ones([2, 2, 2, 1])))
        self.assertIn(b"FlexConv2D", self.convert(self.convolve, flex=True))

    def test_op_that_an_app_may_supply_only_warns(self):
        with self.assertWarnsRegex(RuntimeWarning, "left Atanh"):
            self.assertIn(b"Atanh", self.convert(tf.atanh))


unittest.main()
