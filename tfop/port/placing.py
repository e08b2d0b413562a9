"""Matches the op libraries with the Python that loads them, and decides where each one lies."""

from __future__ import annotations

import os
from pathlib import Path

from tfop.port.library import OldLibrary, is_test
from tfop.port.python.loads import Load
from tfop.port.python.shipping import Shipping
from tfop.port.recipes.targets import Target, stem_of


def _named(load: Load, targets: list[Target]) -> list[Target]:
    def nearness(target: Target) -> int:
        return len(os.path.commonpath([target.output, load.path or load.module]))

    found = []
    for name in load.names:
        alike = [each for each in targets if stem_of(each.output.name) == stem_of(name)]
        same = [each for each in alike if each.output.name == name]
        found += [max(same or alike, key=nearness)] if alike else []
    return list(dict.fromkeys(found))


def match(loads: list[Load], targets: list[Target]) -> dict[Load, list[Target]]:
    """Gives the targets that each load may mean."""
    found = {load: _named(load, targets) for load in loads}
    unnamed = [each for each in targets if not any(each in x for x in found.values())]
    waiting = [load for load in loads if not found[load]]
    # A build may rename its one library, and a module may make up the names of several.
    is_renamed = len(unnamed) == len({name for load in waiting for name in load.names}) == 1
    for load in waiting:
        if load.names:
            found[load] = unnamed if is_renamed else []
        else:
            found[load] = targets if len(targets) == 1 else [] if is_renamed else unnamed
    return found


def wanted_paths(loads: list[Load]) -> dict[Path, list[Path]]:
    """Guesses the libraries that these loads mean, and gives the modules that load each."""
    users: dict[Path, list[Path]] = {}
    for load in sorted(loads, key=lambda each: (is_test(each.module), not each.path)):
        for name in load.names[:1]:
            path = load.path or load.module.with_name(name)
            if is_test(load.module) or not load.path:  # It may mean another module's library.
                path = next((each for each in users if each.name == name), path)
            users.setdefault(path, []).append(load.module)
    return users


def home_of(library: OldLibrary, shipping: Shipping, target: Target, load: Load) -> Path:
    """A library stays where its module or its recipe has it, if a wheel can hold it there."""
    module, top = load.module, shipping.top_of(load.module)
    is_sure = len(load.names) == 1 and stem_of(load.names[0]) != stem_of(target.output.name)
    name = next((x for x in load.names if is_sure or stem_of(x) == stem_of(target.output.name)), "")
    name = name or f"{target.output.name.partition('.')[0]}.so"
    is_stated = not load.names and "build" not in target.output.parts
    path = load.path or (target.output.with_name(name) if is_stated else module.with_name(name))
    if path.parent != module.parent and not (top is not None and path.is_relative_to(top)):
        path = module.with_name(name)
    # Python would take NAME.so for the module NAME.
    is_in_the_way = library.changes.exists(path.with_suffix(".py"))
    return path.with_name(f"_{name}") if is_in_the_way else path
