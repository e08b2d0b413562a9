"""States and variables in PyTorch."""

import copy
import gc
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import effects
import pytest
import torch
from effects import Ledger
from torch.utils.checkpoint import checkpoint


def key(number):
    return torch.tensor(number, dtype=torch.int32)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.ledger, self.scale = Ledger(base=7, width=2), torch.nn.Parameter(torch.ones(3))

    def forward(self, number):
        self.ledger.push(number, 3)
        return self.ledger.read(number), self.ledger.weigh(self.scale)


def through_a_state_dict(model):
    file, other = io.BytesIO(), Model()
    torch.save(model.state_dict(), file)
    other(key(9))
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    return other


@pytest.mark.parametrize(
    "move", [through_a_state_dict, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_state_travels_and_is_then_its_own(move):
    model = Model()
    model(key(1)), model(key(2))
    other = move(model)
    assert other(key(1))[0].tolist() == [24, 24] and other.ledger.read(9).tolist() == [-1, -1]
    assert model.ledger.read(1).tolist() == [3, 3]


def test_state_dict_has_plain_tensors_and_is_strict():
    model = Model()
    model(key(1))
    saved = model.state_dict()
    assert sorted(saved) == ["ledger.keys", "ledger.values", "scale"]
    with pytest.raises(RuntimeError, match=r'Missing key.*"ledger.values"'):
        model.load_state_dict({name: saved[name] for name in ("scale", "ledger.keys")})
    with pytest.raises(RuntimeError, match="Restore"):
        model.load_state_dict(saved | {"ledger.keys": key([4, 5])})
    assert model.to(torch.float64).ledger.read(1).tolist() == [3, 3]


def test_state_ends_with_its_object():
    gc.collect()
    before, model = effects.ledgers_in_use(), Model()
    _, y = model(key(1))
    assert effects.ledgers_in_use() == before + 1
    del model
    gc.collect()
    y.sum().backward()  # The gradient still reads it.
    del y
    gc.collect()
    assert effects.ledgers_in_use() == before


def test_compiled_models_share_a_program_and_no_state():
    first, second = (torch.compile(Model(), fullgraph=True) for _ in range(2))
    first(key(1)), first(key(2))
    with torch.compiler.set_stance("fail_on_recompile"):
        for model, read, count in ((first, 24, 2), (second, 3, 1)):
            numbers, y = model(key(1))
            y.sum().backward()
            assert (numbers.tolist(), model.scale.grad.tolist()) == ([read] * 2, [count] * 3)


def test_refusals():
    with pytest.raises(NotImplementedError, match="its saved tensor texts holds strings"):
        effects.Notes()
    with pytest.raises(TypeError, match="must be an object of the class Ledger, but is a Tensor"):
        effects.ledger_read(torch.zeros(2, dtype=torch.int64), 1)
    with pytest.raises(ValueError, match='Use "tensorflow" or "torch"'):
        Ledger.in_framework("jax")


def test_threads_lose_no_step():
    weights, speed = torch.nn.Parameter(torch.zeros(50_000)), torch.zeros(50_000)

    def steps(_):
        for _ in range(200):
            effects.momentum(weights, speed, torch.ones(50_000), 0)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(steps, range(8)))
    assert (weights == -1600).all() and weights.is_leaf


@pytest.mark.parametrize("wrap", [lambda f: f, torch.compile(fullgraph=True)])
def test_update_reaches_a_parameter_and_a_view(wrap):
    weights, speeds = torch.nn.Parameter(torch.zeros(3)), torch.zeros(3, 2)
    step = wrap(lambda *x: effects.momentum(*x))
    for _ in range(2):
        step(weights, speeds[:, 1], torch.ones(3))
    assert weights.tolist() == [-2.5] * 3 and speeds.tolist() == [[0, 1.5]] * 3


def test_autocast_leaves_a_variable_exact():
    weights, fine = torch.full([2], 1 + 2**-12), 2**-12 - 3
    with torch.autocast("cpu", torch.bfloat16):
        effects.momentum(weights, torch.zeros(2), torch.full([2], 4.0).bfloat16())
    assert weights.tolist() == [fine] * 2


def test_update_refuses_what_it_cannot_change():
    weights = torch.nn.Parameter(torch.zeros(3))
    for first in (weights * 2, [0.0] * 3):
        with pytest.raises(TypeError, match="updates weights in place"):
            effects.momentum(first, torch.zeros(3), torch.ones(3))
    both = torch.zeros(6)
    for pair in ((weights, weights.detach()), (both[:3], both[2:5])):
        with pytest.raises(ValueError, match="speed shares memory with an earlier variable"):
            effects.momentum(*pair, torch.ones(3))
    effects.momentum(both[:3], both[3:], torch.ones(3))
    assert both.tolist() == [-1] * 3 + [1] * 3


def in_a_branch(f, x):
    return torch.cond(x.sum() > 0, f, torch.neg, (x,))


@pytest.mark.parametrize(
    ("place", "run"),
    [
        ("torch.utils.checkpoint", partial(checkpoint, use_reentrant=False)),
        ("torch.utils.checkpoint", partial(checkpoint, use_reentrant=True)),
        ("PyTorch's cond", torch.compile(in_a_branch, fullgraph=True, backend="aot_eager")),
        *([("torch.jit.trace", torch.jit.trace)] if hasattr(torch.jit, "trace") else []),
    ],
)
def test_change_is_refused_where_it_would_be_repeated_or_dropped(place, run):
    ledger, number = Ledger(), key(1)

    def push(x):
        ledger.push(number, number)
        return 2 * x

    with pytest.raises(Exception, match=f"LedgerPush cannot run under {place}"):
        run(push, torch.ones(2, requires_grad=True))
    assert ledger.read(1) == -1


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_checkpoint_may_read_a_state_and_its_backward_may_update(use_reentrant):
    model, speed = Model(), torch.zeros(3)
    model(key(1)), model(key(2))
    model.scale.register_post_accumulate_grad_hook(lambda x: effects.momentum(x, speed, x.grad))

    def layer(x):
        return model.ledger.weigh(x * model.scale)

    x = torch.ones(3, requires_grad=True)
    checkpoint(layer, x, use_reentrant=use_reentrant).sum().backward()
    assert model.scale.tolist() == [-1] * 3


def test_functional_call_cannot_replace_a_state():
    model = Model()
    with pytest.raises(NotImplementedError, match="Use load_state_dict"):
        torch.func.functional_call(model, model.state_dict(), key(1))
