"""The function that the build writes, in processes of their own and under Keras."""

import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import declared
import jax.numpy as jnp
import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support.commands import fail, succeed
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES

X = np.float32([[1, 2], [3, 4]])


def test_import_loads_only_the_framework_that_a_call_meets(site):
    code = """
import sys, declared, segmentation_ops
assert not {"tensorflow", "keras"} & {*sys.modules}
import jax.numpy as jnp
print(declared.product(jnp.ones(1), 3.0), {"tensorflow", "keras"} & {*sys.modules})
"""
    assert succeed(sys.executable, "-c", code, cwd=site).endswith("[3.] set()\n")


def test_saved_model_opens_and_trains_though_tensorflow_is_imported_later(site, tmp_path):
    model = tf.Module()
    model.f = tf.function(lambda x: declared.product(x, x), input_signature=[tf.TensorSpec([])])
    tf.saved_model.save(model, str(tmp_path))
    code = """
import sys, declared, tensorflow as tf
x, model = tf.Variable(3.0), tf.saved_model.load(sys.argv[1])
with tf.GradientTape() as tape:
    y = model.f(x)
print(float(y), float(tape.gradient(y, x)))
"""
    assert succeed(sys.executable, "-c", code, tmp_path, cwd=site).endswith("9.0 6.0\n")


def test_inputs_from_two_frameworks_are_refused():
    with pytest.raises(TypeError, match="Product has got inputs from both TensorFlow and JAX"):
        declared.product(tf.ones(1), [jnp.ones(())])


def test_stub_gives_the_functions_types(site, tmp_path):
    (tmp_path / "use.py").write_text(
        "import declared\ndeclared.arrange([1.0], [None]).is_alike\ndeclared.product(1, 2, 'a')\n"
    )
    mypy = (sys.executable, "-m", "mypy", "--no-site-packages", "--follow-imports=silent")
    output = fail(*mypy, "use.py", cwd=tmp_path, MYPYPATH=site)
    assert re.findall(r"use.py:(\d+): error.*expected (.*)  ", output) == [("3", '"float"')], output


def test_functional_model_holds_the_op_and_its_settings(tmp_path):
    x, bias = keras.Input([2]), keras.Input(batch_shape=[2])
    y, is_alike = declared.arrange(declared.affine(x, X[0], bias), (None, 1), like=np.int32)
    assert (y.shape, y.dtype, is_alike.dtype) == ((None, 1), "float32", "bool")
    keras.Model([x, bias], [y, is_alike]).save(tmp_path / "model.keras")
    y, is_alike = keras.saving.load_model(tmp_path / "model.keras")([X, X[1]])
    assert y.numpy().tolist() == [[4], [8], [6], [12]] and not is_alike


def test_functional_model_refuses_what_it_cannot_hold():
    with pytest.raises(TypeError, match=r"weight is a variable.*inside a layer"):
        declared.affine(keras.Input([2]), keras.Variable(X[0]))
    with pytest.raises(ValueError, match="x and weight differ in width"):
        declared.affine(keras.Input([3]), X[0])


@pytest.mark.long("frameworks")
def test_model_trains_in_mixed_precision_and_moves_between_backends(site, tmp_path):
    def run(backend):
        variables = {"PYTHONPATH": site, "KERAS_BACKEND": backend, "JAX_NUM_CPU_DEVICES": 4}
        return succeed(sys.executable, CASES / "keras_backends.py", tmp_path, **variables)

    run("tensorflow")
    assert "jax agrees with tensorflow" in run("jax")
    assert "tensorflow agrees with jax" in run("tensorflow")


@pytest.mark.long("frameworks")
@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_mixed_precision_leaves_an_updated_variable_exact(site, backend):
    succeed(sys.executable, CASES / "keras_updates.py", PYTHONPATH=site, KERAS_BACKEND=backend)


@pytest.mark.long("state")
def test_updates_of_mirrored_variables(site):
    assert_tests_pass(CASES / "mirrored_updates.py", site=site)


@pytest.mark.long("frameworks")
def test_two_jax_processes_train_as_one_does(site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "{}:{}".format(*free.getsockname())

    def weights(count, index):
        command = (sys.executable, CASES / "jax_processes.py", address, count, index)
        found = re.findall("weight: (.*)", succeed(*command, PYTHONPATH=site))
        return np.array([each.split() for each in found], float)

    with ThreadPoolExecutor() as pool:
        alone, *together = pool.map(weights, (1, 2, 2), (0, 0, 1))
    assert alone.shape == (2, 4) and np.abs(alone - 1).min() > 0.1
    np.testing.assert_allclose(together, [alone, alone], rtol=1e-5)
