"""Renews known_good.ini with the newest releases: `make known-good`, in tfop's repository."""

from __future__ import annotations

import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomlkit
from packaging.version import Version

from tfop.base.errors import UserError, exit_status
from tfop.base.process import run
from tfop.environments import known_good, tools, triton
from tfop.environments.known_good import ABSENT, PYTHONS
from tfop.project import sdk
from tfop.project.runtime import TENSORFLOW_LOADER
from tfop.project.supported import PORTABLE

# The versions of one section's packages, for each of PYTHONS.
Columns = list[dict[str, str]]

_HEADER = f"""\
# The newest version of each package that is known to work. `make known-good` writes this file.
# A row has one version, or one for each of Python {", ".join(PYTHONS)}.
"""
_TOOL = sdk.HOME / "tool/pyproject.toml"
# The tests install these in environments of their own.
_FOR_TESTS = ["ai-edge-litert", "jax", "keras", "scipy"]


def _read(pyproject: Path) -> Any:
    return tomlkit.parse(pyproject.read_text())


def _requirements() -> dict[str, list[str]]:
    """Returns the requirements of each section."""
    entries = _read(sdk.HOME / "pyproject.toml").get("dependency-groups", {}).get("dev", [])
    group = [each for each in entries if isinstance(each, str)]
    return {
        known_good.TOOLS: [*tools.FOR_AUTHORS, *tools.REQUIREMENTS, "hatchling", tools.ZIG],
        known_good.DEVELOPMENT: [*map(known_good.name_of, group), *_FOR_TESTS],
        known_good.TRITON: list(triton.PACKAGES),
        **{f"tensorflow {minor}": [f"tensorflow=={minor}.*"] for minor in PORTABLE},
        known_good.LATER: list(map(known_good.name_of, known_good.LIMITS)),
    }


def _resolve(requirements: list[str], python_version: str) -> dict[str, str]:
    """Returns nothing where they have no wheels for this Python."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "wanted").write_text("\n".join(requirements))
        Path(scratch, "limits").write_text("\n".join(known_good.LIMITS))
        command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary=:all:"]
        command += [f"--python-version={python_version}", "--python-platform=x86_64-manylinux_2_28"]
        command += ["--no-header", "--no-annotate", "--constraints=limits", "--output-file=found"]
        try:
            run([*command, "wanted"], "uv fails:", cwd=Path(scratch), quiet=True)
        except UserError as error:
            if "No solution found" in str(error):
                return {}
            raise
        found = dict(line.split("==") for line in Path(scratch, "found").read_text().split())
    found.pop("tensorflow", None)  # One build serves all its patches.
    return found


def _section(title: str, columns: Columns) -> str:
    if not any(columns):
        raise UserError(f"The packages of [{title}] resolve for no Python. Mend the requirements.")
    lines = [f"[{title}]"]
    for name in sorted({name for column in columns for name in column}):
        cells = [column.get(name, ABSENT) for column in columns]
        distinct = {cell for cell, column in zip(cells, columns, strict=True) if column}
        lines.append(f"{name} = {' '.join(distinct if len(distinct) == 1 else cells)}")
    return "\n".join(lines) + "\n"


def _highest(columns: Columns) -> dict[str, str]:
    pairs = (pair for column in columns for pair in column.items())
    return dict(sorted(pairs, key=lambda pair: (pair[0], Version(pair[1]))))


def _bound_the_tools_backend() -> None:
    """pip installs it before any code of ours runs."""
    document = _read(_TOOL)
    backend = _highest([_resolve(["filelock", "hatchling"], version) for version in PYTHONS])
    requires = tomlkit.item(["filelock", "hatchling>=1.27", *known_good.bounds(backend)])
    document["build-system"]["requires"] = requires.multiline(True)
    _TOOL.write_text(tomlkit.dumps(document))


def _tell_the_diagnosis(columns: Columns) -> None:
    """It ships in each op's package, where the table does not."""
    rows = "".join(f'    "{name}": "{version}",\n' for name, version in _highest(columns).items())
    text = TENSORFLOW_LOADER.read_text()
    TENSORFLOW_LOADER.write_text(re.sub(r"(?<=\nKNOWN_GOOD = \{\n)[^}]*", rows, text))


def renew() -> None:
    with ThreadPoolExecutor(4) as pool:
        jobs = {
            title: [pool.submit(_resolve, requirements, version) for version in PYTHONS]
            for title, requirements in _requirements().items()
        }
    found = {title: [job.result() for job in row] for title, row in jobs.items()}
    sections = [_section(title, columns) for title, columns in found.items()]
    known_good.TABLE.write_text("\n".join([_HEADER, *sections]))
    _tell_the_diagnosis(found[f"tensorflow {PORTABLE[-1]}"])
    _bound_the_tools_backend()
    print("The versions are renewed. Commit them once the tests pass with them.")


if __name__ == "__main__":
    sys.exit(exit_status(renew))
