"""Opens the files in data/stored_states, which hold states in the first form that they had.

With the package `effects` on PYTHONPATH, `python -m tests.ops.in_tensorflow.test_stored_states
FOLDER` writes such a folder.
"""

import pickle
import sys
from pathlib import Path

import tensorflow as tf
from effects import Ledger, Notes

FOLDER = Path(__file__).parents[2] / "data/stored_states"


def write(folder):
    model, notes = tf.Module(), Notes()
    model.ledger = Ledger(base=7, width=2)
    model.ledger.restore([1, 2], [30, 40])
    notes.restore([b"a\0", b""], tf.constant(1.5, tf.bfloat16))
    model.read = tf.function(model.ledger.read, input_signature=[tf.TensorSpec([], tf.int32)])
    tf.saved_model.save(model, str(folder / "saved_model"))
    (folder / "states.pickle").write_bytes(pickle.dumps([model.ledger, notes]))


def test_saved_model_and_its_checkpoint_open():
    model, ledger = tf.saved_model.load(str(FOLDER / "saved_model")), Ledger()
    assert model.read(2).numpy().tolist() == [40, 40]
    path = str(FOLDER / "saved_model/variables/variables")
    tf.train.Checkpoint(ledger=ledger).read(path).expect_partial()
    assert ledger.read(1).numpy().tolist() == [30]


def test_pickle_opens():
    ledger, notes = pickle.loads((FOLDER / "states.pickle").read_bytes())
    assert (ledger.settings, ledger.read(1).numpy().tolist()) == ({"base": 7, "width": 2}, [30, 30])
    assert notes.save().texts.numpy().tolist() == [b"a\0", b""]


if __name__ == "__main__":
    write(Path(sys.argv[1]))
