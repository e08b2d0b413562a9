"""Edits the list of shipped packages in the root BUILD file, and leaves the rest as it is."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfop.base.changes import Changes
from tfop.project.build_edits import extended, span, spliced, text_of
from tfop.project.build_file import BuildFile
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import shipping_call


def root_file(changes: Changes) -> BuildFile:
    name = next(filter(changes.exists, BUILD_FILE_NAMES), "BUILD")
    return BuildFile(changes.root / name, source=changes.read(name) or b"")


def change_shipped(changes: Changes, add: Sequence[str] = (), drop: Sequence[str] = ()) -> None:
    """`add` holds labels, and `drop` labels or packages."""
    file = root_file(changes)
    call = shipping_call(file)
    node = file.arguments(call).get("data")
    if node is None:
        raise file.error(call, "build_pip_pkg has no list of what to ship. Add `data = [],`.")
    text = text_of(file.source, node)
    for each in drop:
        label = re.escape(each) if each.startswith("//") else rf"//{re.escape(each)}:\w+"
        text = re.sub(rf"""(\n\s*)?["']{label}["'],?""", "", text)
    result = spliced(file.source, span(file.source, node), extended(text, add))
    for package in drop:
        if re.search(rb"""(?m)^[^#]*["']//%b[:"']""" % re.escape(package).encode(), result):
            raise file.error(call, f"This file refers to {package}, which is to go. Remove that.")
    changes.write(file.path.name, result)
