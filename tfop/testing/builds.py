"""The op libraries of this process's packages, and the other frameworks that each is built for."""

from __future__ import annotations

import importlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfop.testing.case import Case
from tfop.testing.registrations import module_files
from tfop.testing.report import Skip

_LOADER = ".python.ops._runtime.libraries"
_TITLES = {"jax": "JAX", "lite": "TFLite", "torch": "PyTorch"}


@dataclass(frozen=True)
class Build:
    package: str
    name: str  # This is the name of its custom_op.
    ops: frozenset[str]
    frameworks: frozenset[str]

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Imports the package in a new process now, as later its gradients would be taken."""
        vars(self).update(fields)
        with suppress(Exception):  # The check that needs the package reports this.
            importlib.import_module(self.package)

    @property
    def functions(self) -> Any:
        """The build writes this module, whose functions serve every framework."""
        return importlib.import_module(f"{self.package}.python.ops._{self.name}_ops_functions")

    def loader(self, kind: str) -> Any:
        return importlib.import_module(f"{self.package}.python.ops._{kind}_loader")


def imported_builds() -> list[Build]:
    found = []
    for module, file in module_files().items():
        if not module.endswith(_LOADER):
            continue
        folder = Path(file).absolute().parents[1]
        for record in sorted(folder.glob("_*_ops.json")):
            name = record.name[1:].removesuffix("_ops.json")
            files = {x: f"_{name}_{x}.so" for x in _TITLES} | {"lite": f"../../{name}_lite.so"}
            if frameworks := frozenset(kind for kind in files if (folder / files[kind]).exists()):
                ops = frozenset(json.loads(record.read_bytes())["ops"])
                found.append(Build(module.removesuffix(_LOADER), name, ops, frameworks))
    return found


def builds_for(framework: str, case: Case, builds: list[Build]) -> list[Build]:
    """Returns the builds that have the function's ops for the framework, or raises Skip."""
    if not case.op_names:
        raise Skip("It calls only TensorFlow's own ops.")
    found = [b for b in builds if framework in b.frameworks and b.ops.intersection(case.op_names)]
    if not found:
        raise Skip(
            f"{', '.join(case.op_names)} is not built for {_TITLES[framework]}. That takes a "
            f"portable op, with {framework} = True in its custom_op."
        )
    return found
