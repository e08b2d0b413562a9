"""The half of the check `torch` that runs in PyTorch. It imports nothing of tfop's.

It reads each request from its input, and answers with the results of each way to run the op.
"""

from __future__ import annotations

import faulthandler
import importlib
import os
import pickle
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch._dynamo  # An op's package may import TensorFlow, which must come after this.
from torch.utils._python_dispatch import TorchDispatchMode


def _as_tensor(array: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return torch.tensor(array.view(np.int16)).view(torch.bfloat16)
    return array if array.dtype.kind in "OSU" else torch.tensor(array)


def _as_array(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().float().numpy().astype("bfloat16")
    return tensor.numpy(force=True)


def _as_pairs(tensor: Any) -> Any:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


class _Call:
    """In the request's arguments, each input tensor is given by its position."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._request, self._ops = request, importlib.import_module(request["module"])._ops
        self._definition = self._ops.in_framework("torch")[request["op"]].definition
        self._inputs = list(map(_as_tensor, request["inputs"]))
        pairs = zip(self._definition.inputs, request["arguments"], strict=False)
        self._places = {x.name: (x, at) for x, at in pairs}
        self._settings = request["arguments"][len(self._places) :]

    def _run(self, *inputs: Any) -> list[Any]:
        def value(argument: Any, place: Any) -> Any:
            # A trace must know the sizes that decide a shape.
            source = self._request["inputs"] if argument.decides_shape else inputs
            items = [source[at] for at in place] if argument.length_attr else [source[place]]
            return items if argument.is_list else next(iter(items), None)

        settings = iter(self._settings)
        arguments = [
            value(*self._places[name]) if name in self._places else next(settings)
            for name in self._definition.parameters()
        ]
        result = self._ops.call(self._request["op"], [*arguments, None], "torch")
        results = result if isinstance(result, tuple) else [] if result is None else [result]
        return [y for each in results for y in (each if isinstance(each, list) else [each])]

    def _sources(self) -> list[Any]:
        wanted = self._request["differentiated"]
        return [x.clone().requires_grad_(at in wanted) for at, x in enumerate(self._inputs)]

    def plain(self) -> Any:
        return list(map(_as_array, self._run(*self._inputs))), []

    def with_gradients(self, wrap: Callable[[Any], Any] = lambda run: run) -> Any:
        inputs = self._sources()
        outputs = wrap(self._run)(*inputs)
        gradients = []
        if sources := [x for x in inputs if x.requires_grad]:
            inexact = [_as_pairs(y) for y in outputs if y.is_floating_point() or y.is_complex()]
            weights = list(map(_as_tensor, self._request["weights"]))
            gradients = torch.autograd.grad(inexact, sources, weights, materialize_grads=True)
        return list(map(_as_array, outputs)), [_as_array(_as_pairs(x)) for x in gradients]

    def opcheck(self) -> Any:
        calls = []

        class Recording(TorchDispatchMode):  # type: ignore[misc]
            def __torch_dispatch__(self, op: Any, _: Any, args: Any, kwargs: Any = None) -> Any:
                if op.namespace.startswith("tfop_"):
                    calls.append((op, args))
                return op(*args, **kwargs or {})

        inputs = self._sources()
        with Recording():
            self._run(*inputs)
        torch.library.opcheck(*calls[0])
        return self.plain()


def _compiled(run: Any) -> Any:
    torch.compiler.reset()
    whole = torch.compiler.allow_in_graph(lambda *x: run(*x))
    return torch.compile(lambda *x: whole(*x), fullgraph=True, dynamic=True, backend="aot_eager")


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    """It stops at the first error."""
    answer: dict[str, Any] = {}
    how = "in PyTorch"
    try:
        call = _Call(request)
        ways: dict[str, Callable[[], Any]] = {
            how: call.plain,
            "under PyTorch's autograd": call.with_gradients,
            "under torch.compile": partial(call.with_gradients, _compiled),
            "under torch.library.opcheck": call.opcheck,
        }
        for how, run in ways.items():
            answer[how] = run()
    except Exception as error:  # The other process must not need PyTorch to read it.
        is_plain = type(error) in (ImportError, NotImplementedError)
        answer[how] = (type(error) if is_plain else RuntimeError)(str(error))
    return answer


def main(timeout: float) -> None:
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # An op may print.
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            request = pickle.load(sys.stdin.buffer)
            faulthandler.dump_traceback_later(timeout, exit=True)
            pickle.dump(_answer(request), answers)
            answers.flush()
            faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main(float(sys.argv[-1]))
