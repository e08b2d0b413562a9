"""Refuses to store a model that holds a renamed op, as no other process could open it.

TensorFlow has no public way to look at a model before it is written. So this wraps the functions
that see the whole model, and does so only once a load has renamed an op.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tfop.project import runtime

# It maps the name that TensorFlow knows an op by to the op's own name.
_Renamed = dict[str, str]


def _refuse_renamed(renamed: _Renamed, ops: Iterable[str]) -> None:
    if name := min(renamed.keys() & ops, default=None):
        raise ValueError(
            f"The model cannot be saved or converted, because it holds the op {renamed[name]} "
            f"under the name {name}, which no other process has. tfop.load renamed the op, as this "
            "process had loaded another of that name.\nSave the weights, with tf.train.Checkpoint "
            "or Keras's save_weights. Then restart Python, load the op once, and save the model."
        )


def _ops_of_graph(graph: Any) -> Iterator[str]:
    yield from (node.op for node in graph.node)
    yield from (node.op for function in graph.library.function for node in function.node_def)


def _ops_of_lite_model(data: bytes) -> Iterator[str]:
    from tensorflow.lite.python.schema_py_generated import Model

    model = Model.GetRootAsModel(data, 0)
    for code in map(model.OperatorCodes, range(model.OperatorCodesLength())):
        name = (code.CustomCode() or b"").decode()
        yield from (name, name.removeprefix("Flex"))


def _verify_ops(original: Any, renamed: _Renamed, /, graph: Any, *args: Any, **kwargs: Any) -> Any:
    _refuse_renamed(renamed, _ops_of_graph(graph))
    return original(graph, *args, **kwargs)


def _add_graph(original: Any, renamed: _Renamed, /, builder: Any, meta: Any, *args: Any) -> Any:
    _refuse_renamed(renamed, _ops_of_graph(meta.graph_def))
    return original(builder, meta, *args)


def _convert(original: Any, renamed: _Renamed, /, *args: Any, **kwargs: Any) -> Any:
    if isinstance(model := original(*args, **kwargs), bytes):
        _refuse_renamed(renamed, _ops_of_lite_model(model))
    return model


# Each key names a function of TensorFlow's, and its value runs in that function's place.
_WRAPPERS: dict[str, Callable[..., Any]] = {
    "python.saved_model.save:_verify_ops": _verify_ops,
    "python.saved_model.builder_impl:_SavedModelBuilder._tag_and_add_meta_graph": _add_graph,
    "lite.python.convert:convert": _convert,
}


def refuse_models_with(names: dict[str, str]) -> None:
    """`names` gives the new name of each renamed op."""
    patch = runtime.module("for_tensorflow.internals").patch
    renamed = {new: own for own, new in names.items()}
    for function, wrapper in _WRAPPERS.items():
        if not patch(function, wrapper, "tfop_renamed", renamed):
            message = (
                f"This TensorFlow has no {function}, so tfop cannot refuse each model that holds "
                "a reloaded op. Restart Python before you save one, or upgrade tfop."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=1)
