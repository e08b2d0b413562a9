"""One process calls an op in both TensorFlow and PyTorch."""

import declared
import effects
import pytest
import torch

import tensorflow as tf  # isort: skip


def test_each_call_answers_in_its_own_framework():
    assert isinstance(declared.product(torch.ones(2), 2.0), torch.Tensor)
    assert tf.is_tensor(declared.product(tf.ones(2), 2.0))
    assert tf.is_tensor(declared.product([1.0], 2.0))
    with pytest.raises(TypeError, match="from both TensorFlow and PyTorch"):
        declared.product(torch.ones(2), tf.ones(2))


def test_state_is_made_for_one_framework():
    key = torch.tensor(1, dtype=torch.int32)
    with pytest.raises(TypeError, match=r'in_framework\("torch"\)'):
        effects.Ledger().read(key)
    ledger = effects.Ledger.in_framework("torch")(base=7)
    ledger.push(key, 3)
    assert isinstance(ledger, torch.nn.Module) and ledger.read(key) == 3
