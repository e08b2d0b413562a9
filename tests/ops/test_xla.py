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
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES
from tests.support.repository import ROOT

PAGE = "docs/how-to/xla.md"
TRAINING = CASES / "keras_training.py"


@pytest.fixture(scope="module", params=["installed", "oldest"])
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


def test_documented_layer_keeps_xla_off(installed, tmp_path):
    layer, _ = blocks(PAGE, "python")
    (tmp_path / "documented.py").write_text(layer["text"])
    assert_tests_pass(CASES / "layer_without_xla.py", site=installed, PYTHONPATH=tmp_path)


def test_docs_quote_the_sources():
    (kernel,), (_, rule) = blocks(PAGE, "cpp"), blocks(PAGE, "python")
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
