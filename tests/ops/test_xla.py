"""time_two under XLA and in Keras. Its own test has the numbers under jit_compile."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.checkout import Checkout
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.repository import ROOT

TRAINING = ROOT / "tests/ops/cases/keras_training.py"


@pytest.fixture(
    scope="module", params=["installed", pytest.param("oldest", marks=pytest.mark.long("checker"))]
)
def train(request, installed, tmp_path_factory):
    if request.param == "installed":
        python, folder = sys.executable, installed
    else:
        python = request.getfixturevalue("oldest_python")
        checkout = Checkout(tmp_path_factory.mktemp("xla") / "checkout")
        checkout.succeed("make", "time_two_test", PYTHON_BIN_PATH=python)
        folder = checkout.path

    def run(mode, output, **variables):
        command = ["timeout", "200", python, TRAINING, mode, output]
        assert "learned the weights" in succeed(*command, PYTHONPATH=folder, **variables)

    return run


@pytest.mark.long("checker")
def test_keras_model_trains_under_xla_saves_and_reloads(train, tmp_path):
    train("fit", tmp_path)
    train("load", tmp_path)


@pytest.mark.long("checker")
def test_keras_model_trains_on_two_workers(train, tmp_path):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]}

    def work(index):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        train("worker", tmp_path, TF_CONFIG=config, no_proxy="127.0.0.1", no_grpc_proxy="127.0.0.1")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))


def test_documented_layer_keeps_xla_off(installed):
    layer, _ = blocks("docs/how-to/xla.md", "python")
    code = """
import numpy as np
def fit(layer):
    model = keras.Sequential([keras.Input([2]), keras.layers.Dense(2), layer])
    model.compile("sgd", "mse", jit_compile=True)
    model.fit(np.ones([4, 2]), np.ones([4, 2]), verbose=0)
    return model.jit_compile
assert fit(ZeroOut()) is False
unmarked = ZeroOut()
unmarked.supports_jit = True
try:
    fit(unmarked)
except Exception as error:
    print("without the mark:", "unsupported operations" in str(error))
"""
    assert "without the mark: True" in succeed(
        sys.executable, "-c", layer["text"] + code, cwd=installed
    )


def test_docs_quote_the_sources():
    (kernel,), (_, rule) = (
        blocks("docs/how-to/xla.md", "cpp"),
        blocks("docs/how-to/xla.md", "python"),
    )
    package = ROOT / "tensorflow_time_two"
    assert kernel["text"] in (package / "cc/kernels/time_two_xla.cc").read_text()
    wrapper = (package / "python/ops/time_two_ops.py").read_text()
    assert set(rule["text"].splitlines()) <= set(wrapper.splitlines())


def test_portable_op_takes_no_xla_srcs(workspace):
    workspace.add_portable_op("portable_xla", "", "xla_srcs = ['portable_ops.cc']")
    try:
        for command in (["make", "portable_xla_op"], ["bazel", "build", "//portable_xla:all"]):
            assert "runs under XLA as it is" in workspace.fail(*command)
    finally:
        (workspace / "portable_xla/BUILD").unlink()
