"""What a package refuses at its first use. These need a process that has imported none."""

import importlib

import pytest
import tensorflow as tf


def test_too_old_a_tensorflow(monkeypatch):
    monkeypatch.setattr(tf, "__version__", "2.9.3")
    with pytest.raises(ImportError, match=r"needs TensorFlow 2\.12 or later, but 2\.9\.3"):
        importlib.import_module("scale")


def test_misspelt_pool(monkeypatch):
    monkeypatch.setenv("PORTABLE_THREAD_POOL", "onw")
    message = r"PORTABLE_THREAD_POOL is 'onw'\. Set it to 0, 1, own, or nothing\."
    with pytest.raises(Exception, match=message):
        importlib.import_module("features").ops.visit()
