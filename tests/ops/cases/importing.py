"""Imports op packages again, and damaged. test_importing.py runs this in a folder of packages.

The cases share one process, as each import of TensorFlow takes seconds.
"""

import importlib
import runpy
import shutil
import sys
import tempfile
import unittest
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import convert
from tensorflow.lite.python.convert_phase import ConverterError
from tensorflow.lite.python.optimize.calibrator import Calibrator
from tensorflow.python.framework import auto_control_deps
from tensorflow.python.ops.parallel_for.pfor import PFor

sys.modules["jax"] = None  # The runtime for TensorFlow must never import JAX.
sys.dont_write_bytecode = True  # An edit within a second may look like no edit.
WRAPPER, RUNTIME = "fresh.python.ops.fresh_ops", "fresh.python.ops._runtime.for_tensorflow"
OPS = Path("fresh/python/ops").absolute()
LIBRARY, RECORD = OPS / "_fresh_ops.so", OPS / "_fresh_ops.json"
REGISTRATIONS = (Path(__file__).parents[2] / "data/every_registration.py").read_text()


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
    """Puts another file there, as a build does. Writing into a loaded library would crash."""
    original = path.rename(f"{path}.original")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        yield
    finally:
        original.replace(path)


def edited(path, old, new):
    assert old in path.read_text()
    return replaced(path, path.read_text().replace(old, new))


def changed_by(package):
    """Names what the import of a package patches."""

    def state():
        return {
            "attributes": tf.Operation.get_attr,
            "batching": PFor.__init__,
            "calibration": Calibrator.calibrate,
            "conversion": convert.convert,
            "order": len(auto_control_deps._acd_resource_resolvers_registry.list()),
        }

    before = state()
    importlib.import_module(package)
    return {name for name, value in state().items() if value != before[name]}


# Only the first imports of a process can show this.
entry = Path("tiled/python/ops/_lite_loader.py").rename("lite_loader")
CHANGED_BY_TILED_WITHOUT_A_DELEGATE = changed_by("tiled")
entry.rename("tiled/python/ops/_lite_loader.py")
CHANGED_BY_FRESH = changed_by("fresh")


class Case(unittest.TestCase):
    def setUp(self):
        forget("fresh")
        self.fresh = importlib.import_module("fresh")
        self.scratch = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.scratch)

    def load_library(self, library):
        return sys.modules[f"{RUNTIME}.loading"].load_library(library, "Someone")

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
            Path("tiled/extras.py").write_text(REGISTRATIONS.replace("MARK = 0", f"MARK = {mark}"))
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
    def test_library_that_is_cut_short(self):
        shutil.copy(RECORD, self.scratch)
        library = self.scratch / LIBRARY.name
        library.write_bytes(LIBRARY.read_bytes()[:9000])
        self.assertRaisesRegex(ImportError, "^Someone .* cut short", self.load_library, library)

    def test_delegate_that_is_cut_short(self):
        delegate = Path("fresh/fresh_lite.so")
        with replaced(delegate, delegate.read_bytes()[:9000]):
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

    def test_record_of_another_library(self):
        with edited(RECORD, '"Fresh"', '"Absent"'):
            self.assertRaisesRegex(ImportError, "defines no op Absent", self.load_library, LIBRARY)
        self.assertEqual(self.load_library(LIBRARY).fresh(3.0), 9)


class NativePackage(Case):
    def test_second_package_with_the_same_op_is_refused_and_the_first_works(self):
        first = self.import_anew("tensorflow_zero_out")
        for name in modules_of("tensorflow_zero_out"):
            importlib.reload(sys.modules[name])
        shutil.copytree("tensorflow_zero_out", "twin")
        message = "twin defines the op ZeroOut, which is already defined by tensorflow_zero_out"
        self.assertRaisesRegex(ImportError, message, self.import_anew, "twin")
        self.assertEqual(first.zero_out([5, 6]).numpy().tolist(), [5, 0])

    def test_only_a_missing_loader_means_not_built(self):
        package, loader = (
            "tensorflow_zero_out",
            Path("tensorflow_zero_out/python/ops/_op_loader.py"),
        )
        with replaced(loader, "import absent"):
            self.assertRaisesRegex(ModuleNotFoundError, "absent", self.import_anew, package)
            loader.unlink()
            self.assertRaisesRegex(ImportError, "is not built", self.import_anew, package)

    def test_unusable_library(self):
        ops = Path(shutil.copytree("tensorflow_zero_out", "damaged"), "python/ops")
        (ops / "_zero_out_ops.so").write_text("x")
        with edited(ops / "_zero_out_ops.json", '"ZeroOut"', '"Free"'):
            self.assertRaisesRegex(ImportError, "cannot load its lib", self.import_anew, "damaged")
        (ops / "_zero_out_ops.so").unlink()
        self.assertRaisesRegex(ImportError, "has no _zero_out_ops.so", self.import_anew, "damaged")


class OwnLayout(Case):
    def test_file_beside_a_library_checks_it_by_the_record_beside_it(self):
        choose = runpy.run_path(f"{LIBRARY}.py")["choose_library"]
        self.assertRaisesRegex(ImportError, r"^fresh .*_fresh_ops\.so\.json", choose, str(LIBRARY))
        self.addCleanup(Path(shutil.copy(RECORD, f"{LIBRARY}.json")).unlink)
        self.assertEqual(choose(str(LIBRARY)), str(LIBRARY))


class Patches(Case):
    def test_import_changes_only_what_the_package_needs(self):
        self.assertEqual(CHANGED_BY_TILED_WITHOUT_A_DELEGATE, set())
        self.assertEqual(CHANGED_BY_FRESH, {"calibration"})

    def test_stateful_op_runs_only_eagerly_if_graphs_cannot_order_it(self):
        with mock.patch.object(auto_control_deps, "register_acd_resource_resolver", None):
            ops = self.import_anew("lists").ops
        first, second = ops.ticket(0.0), ops.ticket(0.0)
        self.assertEqual(int(second) - int(first), 1)
        with self.assertRaisesRegex(NotImplementedError, "Ticket is stateful.* Call it eagerly"):
            tf.function(ops.ticket)(0.0)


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
