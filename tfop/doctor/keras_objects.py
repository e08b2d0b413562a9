"""Finds what a Keras configuration refers to. It builds no object, and unmarshals no code."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

# A function of a library's generated module has a digest as its module.
_NO_MODULE = re.compile(r"|__main__|builtins|[0-9a-f]{40,64}")
# Since Python 3.4, marshal writes a short name as a type, a length and the characters.
_MARSHALLED_NAME = re.compile(rb"(?s)[Z\xdaz\xfa](?=(.)([A-Za-z_]\w*))")
_KEYS_OF_FUNCTIONS = ("activation", "recurrent_activation", "loss")


class Reference(NamedTuple):
    # An `op` is a node of a graph, and a `symbol` is a function under `tf`. Keras 2 stores both.
    kind: Literal["class", "function", "lambda", "op", "symbol", "saved_model"]
    name: str
    module: str | None = None
    words: tuple[str, ...] = ()  # A lambda's code has these names.


def _names_in(code: object) -> tuple[str, ...]:
    with suppress(TypeError, ValueError):
        found = _MARSHALLED_NAME.findall(base64.b64decode(str(code)))
        return tuple(text[: size[0]].decode() for size, text in found if len(text) >= size[0])
    return ()


def _module(value: object) -> str | None:
    return value if isinstance(value, str) and not _NO_MODULE.fullmatch(value) else None


def _of_object(entry: dict[str, Any], layer: str) -> Iterator[Reference]:
    kind, config, module = entry["class_name"], entry["config"], _module(entry.get("module"))
    settings = config if isinstance(config, dict) else {}
    function, node = settings.get("function"), settings.get("node_def")
    if kind == "__lambda__":
        yield Reference("lambda", layer, words=_names_in(settings.get("code")))
    elif kind == "function":
        yield Reference("function", str(config), module)
    elif kind == "TFOpLambda":
        yield Reference("symbol", str(function))
    elif kind == "TensorFlowOpLayer" and isinstance(node, dict):
        yield Reference("op", str(node.get("op")))
    elif kind == "TFSMLayer":
        yield Reference("saved_model", str(settings.get("filepath")))
    elif kind == "Lambda" and function and isinstance(function, list):  # Keras 2 has this form.
        yield Reference("lambda", layer, _module(settings.get("module")), _names_in(function[0]))
    elif kind == "Lambda" and isinstance(function, str):
        yield Reference("function", function, _module(settings.get("module")))
    elif not kind.startswith("__"):  # Those are tuples, tensors and the like.
        registered = entry.get("registered_name")
        yield Reference("class", registered if isinstance(registered, str) else kind, module)


def references(configs: list[object]) -> Iterator[Reference]:
    """Yields one for each use, also of Keras' own objects."""
    waiting: list[tuple[object, str]] = [(configs, "the model")]
    while waiting:
        value, layer = waiting.pop()
        if isinstance(value, dict):
            if isinstance(value.get("class_name"), str) and "config" in value:
                if isinstance(config := value["config"], dict):
                    layer = str(config.get("name") or layer)
                yield from _of_object(value, layer)
            names = (value.get(key) for key in _KEYS_OF_FUNCTIONS)
            yield from (Reference("function", name) for name in names if isinstance(name, str))
            value = list(value.values())
        if isinstance(value, list):
            waiting += [(each, layer) for each in reversed(value) if isinstance(each, dict | list)]
