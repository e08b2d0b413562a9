"""Which gradient an op has that is loaded again after an edit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

Gradient = Callable[..., Any]


class Version(Protocol):
    gradients: dict[str, Gradient]

    def registered_in_tensorflow(self, op: str) -> Gradient | None: ...


# This maps an op's own name to the sources of each version, with the one in use last. A version
# comes into use when it is loaded, even to undo an edit, and when it gets a gradient.
_versions: dict[str, list[tuple[set[str], Version]]] = {}


@dataclass(frozen=True)
class Inherited:
    """It looks when it is needed, as the earlier version may get its gradient later."""

    earlier: Version
    op: str

    def __call__(self, node: Any, *gradients: Any) -> Any:
        function = self.earlier.gradients.get(self.op)
        if not function and hasattr(node, "type"):  # Only TensorFlow's nodes have one.
            function = self.earlier.registered_in_tensorflow(self.op)
        if not function:
            raise LookupError(f"No gradient defined for operation {self.op!r}.")
        return function(node, *gradients)


def origin_of(gradient: Gradient | None) -> Gradient | None:
    while isinstance(gradient, Inherited):
        gradient = gradient.earlier.gradients.get(gradient.op)
    return gradient


def note_use(version: Version, op: str) -> None:
    _versions[op].sort(key=lambda each: each[1] is version)


def note_load(version: Version, ops: list[str], origins: set[str]) -> None:
    """A new version of an op inherits from the one in use that came from the same sources."""
    for op in ops:
        versions = _versions.setdefault(op, [])
        earlier = [known for sources, known in versions if sources & origins]
        if earlier and all(known is not version for _, known in versions):
            version.gradients[op] = Inherited(earlier[-1], op)
        versions.append((origins, version))
