"""Plain calls of portable ops in PyTorch. The agreement test has the values of each feature."""

import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import declared
import numpy as np
import pytest
import torch
from features.python.ops import _features_ops_functions as features
from lists.python.ops import _lists_ops_functions as lists
from rms_norm import rms_norm

X, WEIGHT = torch.arange(6.0).reshape(2, 3), torch.tensor([1.0, 2.0, 3.0])


def test_no_tensorflow_is_imported():
    assert declared.affine(X, WEIGHT).tolist() == [[0, 2, 6], [3, 8, 15]]
    assert "tensorflow" not in sys.modules


def test_plain_data_joins_a_tensor():
    for weight in ([1, 2, 3], WEIGHT.numpy(), WEIGHT.flip(0).numpy()[::-1]):
        assert torch.equal(declared.affine(X, weight), X * WEIGHT)
    assert declared.affine(X.double(), [0.1] * 3)[0, 1].item() == 0.1
    assert declared.product(X, 2).dtype == torch.float32


def test_tensors_in_a_list_keep_their_gradient():
    item = torch.tensor(2.0, requires_grad=True)
    declared.affine(X, [item, 1.0, item]).sum().backward()
    assert item.grad == X[:, 0].sum() + X[:, 2].sum()


def test_views_are_read_as_they_look():
    waves = torch.complex(X, X + 1)
    for view in (X[:1].expand(2, 3), X.T, waves.conj(), waves.conj().imag, X.unfold(1, 2, 1)):
        assert torch.equal(features.backwards(view), view.flatten().flip(0))
    images = torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last)
    assert torch.equal(declared.product(images, images), images * images)


def test_input_that_may_be_reused_stays():
    numbers = torch.arange(4)
    y, reused = features.increment(numbers)
    assert (y.tolist(), numbers.tolist(), reused.item()) == ([1, 2, 3, 4], [0, 1, 2, 3], False)


def test_lists_and_types_that_no_input_decides():
    ys, count = lists.weigh([X, WEIGHT], 2.0, [[1], [2], [3]])
    assert torch.equal(ys[0], 2 * X) and torch.equal(ys[1], 2 * WEIGHT) and count == 3
    assert len(lists.copies(X, 3)) == 3 and type(lists.copies(X, 1)) is list
    for target in (torch.float16, "float16", np.float16):
        assert features.convert(X, target).dtype == torch.float16
    assert lists.spread(WEIGHT, torch.Size([2, 3])).shape == (2, 3)
    assert lists.spread(WEIGHT, torch.tensor([4, 3])).shape == (4, 3)


def test_equal_attributes_of_other_kinds_are_told_apart():
    signs = [declared.product(X[1], X[1], each)[0].signbit() for each in (0.0, -0.0, 0)]
    assert signs == [False, True, False]
    declared.running_sum(X, True)
    with pytest.raises(TypeError, match="backwards must be a bool"):
        declared.running_sum(X, 1)


@pytest.mark.parametrize(
    ("error", "message", "inputs"),
    [
        (TypeError, "Affine: weight is float64, but must be float32", (X, WEIGHT.double())),
        (TypeError, "T is int64, but must be one of float32", (X.long(), WEIGHT.long())),
        (TypeError, "weight is complex64, but must be float32", (X, [1j] * 3)),
        (TypeError, "weight must hold float32, and not text", (X, ["a"] * 3)),
        (TypeError, "weight must not be None", (X, None)),
        (TypeError, "weight must hold numbers, but has a dict", (X, {})),
        (ValueError, "Affine: weight cannot be a tensor of float32", (X, [[1, 2], [3]])),
        (RuntimeError, "Affine: x and weight differ in width", (X, WEIGHT[:2])),
        (RuntimeError, "x must be a dense tensor", (X.to_sparse(), WEIGHT)),
    ],
)
def test_bad_input_is_named(error, message, inputs):
    with pytest.raises(error, match=message):
        declared.affine(*inputs)


def test_error_in_compute_arrives():
    with pytest.raises(RuntimeError, match=r"LookUpIn: .*missing"):
        lists.look_up_in(torch.zeros(1, dtype=torch.int32), "missing")


def test_settings_from_another_build_are_read_by_name():
    op = torch.ops.tfop_rms_norm.rms_norm
    assert torch.equal(op("T=float32;|", X, WEIGHT), rms_norm(X, WEIGHT))
    for settings in ("T=float32;gone=1,1;|", "T=float32;epsilon=9,1;|"):
        with torch.inference_mode(), pytest.raises(RuntimeError, match="Export it again"):
            op(settings, X, WEIGHT)


def test_meta_tensors_get_shapes():
    y = declared.product(torch.empty(4, 1, device="meta"), torch.empty(3, device="meta"))
    assert (y.shape, y.device.type) == ((4, 3), "meta")


def test_autocast_mends_only_dtypes_that_the_op_refuses():
    with torch.autocast("cpu", torch.bfloat16):
        assert rms_norm(X, WEIGHT).dtype == torch.float32
        assert rms_norm(X.bfloat16(), WEIGHT).dtype == torch.bfloat16
        assert declared.product(X.bfloat16(), WEIGHT).dtype == torch.float32
    with pytest.raises(TypeError, match="weight is float32, but must be bfloat16"):
        rms_norm(X.bfloat16(), WEIGHT)


@pytest.mark.parametrize("threads", [1, 3])
def test_loops_use_the_threads_of_pytorch(threads):
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        torch.rand(1 << 20).sum()
        running = set(os.listdir("/proc/self/task"))
        visits, used = features.visit()
        assert set(os.listdir("/proc/self/task")) <= running
        assert used == threads and (visits == 1).all()
    finally:
        torch.set_num_threads(before)


def test_calls_from_several_threads():
    def is_right(number):
        return torch.equal(declared.product(X, WEIGHT, number), number * X * WEIGHT)

    with ThreadPoolExecutor(4) as threads:  # There are more attributes than nodes are kept.
        assert all(threads.map(is_right, range(3000)))


def test_calls_keep_no_tensor():
    x = torch.ones(3)
    before = x._use_count()
    lists.sum_all([x, x]), declared.affine(x, x, x)
    with pytest.raises(RuntimeError):
        lists.sum_all([x, x, torch.ones(2)])
    assert x._use_count() == before and lists.copies(x, 2)[0]._use_count() == before


def test_package_can_be_imported_anew(monkeypatch):
    for name in [each for each in sys.modules if each.startswith("declared")]:
        monkeypatch.delitem(sys.modules, name)
    for module in (importlib.import_module("declared"), declared):
        assert torch.equal(module.affine(X, WEIGHT), X * WEIGHT)
