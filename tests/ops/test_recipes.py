"""The recipes of docs/how-to/lists-and-state.md."""

import sys

import pytest

from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.repository import ROOT

PAGE = "docs/how-to/lists-and-state.md"
GRADIENTS = """
xs = [tf.constant([[1.0], [5.0]]), tf.constant([2.0, 7.0])]
with tf.GradientTape() as tape:
    tape.watch(xs)
    y = ops.largest(xs)
assert [g.numpy().tolist() for g in tape.gradient(y, xs)] == [[[0], [1]], [1, 2]]
try:
    ops.largets
except AttributeError as error:
    print(error)
"""
MANY_THREADS = """
from concurrent.futures import ThreadPoolExecutor
wide = [tf.Variable(tf.zeros(100_000)) for _ in range(4)]
for _ in range(40):
    step(*wide[:2], tf.ones(100_000))
with ThreadPoolExecutor(4) as threads:
    list(threads.map(lambda _: step(*wide[2:], tf.ones(100_000)), range(40)))
assert (wide[0].numpy() == wide[2].numpy()).all()
"""
# With the file changed, as the op would remember one that is only removed.
TRAVELS = """
class Holder(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.stop_words = StopWords("stop.txt")
    def call(self, words):
        return self.stop_words(words)
keras.Sequential([keras.Input([], dtype="string"), Holder()]).export("held")
tf.io.write_file("stop.txt", "op")
models = [tf.saved_model.load(name) for name in ("held", "exported")]
for model in [keras.saving.load_model("model.keras"), *(each.serve for each in models)]:
    assert model(tf.constant(["the", "op"])).numpy().tolist() == [True, False]

words = tf.data.Dataset.from_tensors(["op"]).map(StopWords("stop.txt"))
options = tf.data.Options()
options.experimental_external_state_policy = tf.data.experimental.ExternalStatePolicy.IGNORE
tf.train.Checkpoint(words=iter(words.with_options(options))).save("checkpoint")
"""
CHECK_THE_UPDATE = """
from tfop.testing import check_op
assign = update.python_function
def update(weights, speed, gradient):
    assign(weights, speed, gradient)
    return weights, speed
report = check_op(update, [(weights, speed, tf.constant([2.0, -2.0]))], require=["xla", "bounds"])
"""


@pytest.mark.parametrize(
    "more",
    ["", pytest.param(CHECK_THE_UPDATE, marks=pytest.mark.long("frameworks"))],
    ids=["plain", "checked"],
)
def test_recipes_run(tmp_path, more):
    source, code = ("\n".join(b["text"] for b in blocks(PAGE, kind)) for kind in ("cpp", "python"))
    (tmp_path / "recipes.cc").write_text(source)
    (tmp_path / "recipes.py").write_text(code + GRADIENTS + MANY_THREADS + TRAVELS + more)
    output = succeed(
        sys.executable, "recipes.py", cwd=tmp_path, PYTHONPATH=ROOT, TFOP_CACHE=tmp_path / "cache"
    )
    assert "warning" not in output and "no largets. Use: " in output
    for model in ("model", "exported", "held"):
        assert (tmp_path / model / "assets/stop.txt").read_text() == "a\nthe\n"
