"""examples/embedding_table: on each TensorFlow, under sanitizers, on a cluster and in a server."""

import hashlib
import re
import sys

import pytest

from tests.support import serving, versions
from tests.support.checkout import Checkout
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES, IN_TENSORFLOW
from tests.support.repository import ROOT, environments

pytestmark = pytest.mark.long("state")
EXAMPLE = "examples/embedding_table"
LIBRARY = f"{EXAMPLE}/python/ops/_embedding_table_ops.so"
SAVE = """
import sys, tensorflow as tf
from embedding_table import EmbeddingTable
from wordpiece import WordPiece
tf.io.write_file("vocabulary.txt", "[UNK]\\nun\\n##aff\\n##able\\ncafe\\n")
model = tf.Module()
model.tokenizer, model.table = WordPiece("vocabulary.txt"), EmbeddingTable(2, initial_range=1)
model.table.assign([1, 4], [[0.1, 0.2], [0.3, 0.7]])

def embed(x):
    ids = model.tokenizer(tf.gather(["Unaffable CAFÉ", "what?"], tf.cast(x, tf.int32)))
    return model.table.lookup(tf.cast(ids.flat_values, tf.int64))

model.serve = tf.function(embed, input_signature=[tf.TensorSpec([None], name="x")])
tf.saved_model.save(model, sys.argv[1], signatures=model.serve)
print("model:", *(f"{y:.9g}" for y in model.serve([0, 1]).numpy().ravel()))
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("table") / "checkout")
    checkout.succeed("make", "embedding_table_op", "wordpiece_op")
    checkout.checksum = hashlib.sha256((checkout / LIBRARY).read_bytes()).digest()
    return checkout


@pytest.mark.parametrize("minor", [versions.OLDEST, "2.19", "2.20", versions.NEWEST, "nightly"])
def test_one_file_passes_on(minor, built, site, tmp_path):
    """2.20 lacks the functions that update a variable in place."""
    package = "tf-nightly" if minor == "nightly" else f"tensorflow=={minor}.*"
    # On a later Python, the oldest TensorFlow gets a Keras that cannot save with its NumPy.
    version = "3.10" if minor == versions.OLDEST else "3.12"
    with environments.temporary(tmp_path / "env", version, package, "cloudpickle") as python:
        test = ROOT / EXAMPLE / "python/ops/embedding_table_ops_test.py"
        assert_tests_pass(test, python=python, site=built / "examples")
        others = (IN_TENSORFLOW / f"test_{name}.py" for name in ("changing_state", "variables"))
        assert_tests_pass(*others, python=python, site=site)
    assert hashlib.sha256((built / LIBRARY).read_bytes()).digest() == built.checksum


@pytest.mark.parametrize("config", ["asan", "tsan"])
def test_it_passes_under(config, checkout):
    assert "\nOK" in checkout.succeed("make", "embedding_table_test", f"CONFIG={config}")


def test_table_of_over_2_gb_travels(built):
    assert_tests_pass(CASES / "huge_state.py", site=built / "examples")


def test_two_workers_train_one_table_on_a_server(built):
    (command,) = (x["text"] for x in blocks(f"{EXAMPLE}/README.md", "sh") if "cluster" in x["text"])
    output = built.succeed("sh", "-ec", command)
    assert re.search(r"200 steps on /job:ps/\S+; the largest error is 0.000", output)
    code = (
        "import tensorflow as tf, embedding_table\nmodel = tf.saved_model.load('.tfop/table/model')"
    )
    code += "\nprint(model.lookup([2**40 + 1_000_003]).numpy().round(2).tolist())"
    assert "[[1.0, 2.0]]" in built.succeed(sys.executable, "-c", code, PYTHONPATH="examples")


def test_bundle_with_the_tokenizer_gives_pythons_numbers(built, tmp_path):
    model, bundle = tmp_path / "model", tmp_path / "bundle"
    output = succeed(sys.executable, "-c", SAVE, model, cwd=tmp_path, PYTHONPATH=built / "examples")
    expected = output.splitlines()[-1]
    assert expected.startswith("model: 0.100000001 0.200000003") and len(expected.split()) == 13
    built.succeed(sys.executable, "-m", "tfop", "bundle", model, bundle)
    model.rename(tmp_path / "gone")
    (tmp_path / "vocabulary.txt").unlink()
    assert expected in serving.serve(bundle, serving.build_host(tmp_path), "0", "1").splitlines()
    needed = succeed("ldd", *(bundle / "lib").glob("*_ops.so"))
    assert re.search(rf"libutf8proc\S* => {bundle}/lib/", needed) and "tensorflow" not in needed
