"""Edits an author's pyproject.toml, and keeps its comments, its layout and its line ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tomlkit

from tfop.base.changes import Changes
from tfop.project import config, pin

BACKEND = "tfop.backend"


@contextmanager
def editing(changes: Changes) -> Iterator[Any]:
    path, original = changes.root / "pyproject.toml", changes.read("pyproject.toml")
    text = config.decode(original or b"")
    config.parse(text)  # It has the plainer message for a mistake.
    document = tomlkit.parse(text)
    yield document
    if (edited := tomlkit.dumps(document)) != text:
        end = "\r\n" if b"\r\n" in (original or b"") else "\n"
        changes.write(path.name, edited.replace("\n", end).encode())


def set_pin(document: Any, tool: str) -> None:
    system = document.setdefault("build-system", tomlkit.table())
    requires = system.setdefault("requires", tomlkit.array())
    found = [index for index, each in enumerate(requires) if pin.is_tool(each)]
    for index in reversed(found[1:]):
        del requires[index]
    if not found:
        requires.append(tool)
    elif requires[found[0]] != tool:
        requires[found[0]] = tool
