"""Keeps a new release of another package out of the environments that the tool makes.

known_good.ini has the newest version of each package that is known to work, and an installer gets
those as upper bounds. Unlike a date, bounds suit every installer and every mirror. Unlike exact
versions, they leave room for an author's own bounds, and for a system that lacks the newest.

The build of the tool's own wheel imports this module, so it needs only the standard library.
"""

from __future__ import annotations

import configparser
import functools
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run

TABLE = Path(__file__).with_name("known_good.ini")
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
ABSENT = "-"
# The table has these sections, besides one for each TensorFlow.
TOOLS, TRITON, DEVELOPMENT = "tools", "triton", "development"
# This section serves the nightly and later versions. It bounds only the packages of LIMITS.
LATER = "later tensorflow"
# These keep out releases that break a supported TensorFlow, whose own requirements admit them.
# The table obeys them. The tool and each op's wheel require them, as pip alone fills the
# environments that those go into.
LIMITS = [
    # With NumPy 2.6, which needs Python 3.12, `import tensorflow` raises an AttributeError.
    'numpy<2.6; python_version >= "3.12"',
]


@functools.cache
def _table() -> configparser.ConfigParser:
    table = configparser.ConfigParser()
    table.read_string(TABLE.read_text())
    return table


def name_of(requirement: str) -> str:
    """The name of its package, as the table spells it."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def tensorflow_sections(requirements: Iterable[object]) -> list[str]:
    """The section of the newest TensorFlow that these admit, if they require one."""
    texts = list(map(str, requirements))
    if any(name_of(text).startswith("tf-nightly") for text in texts):
        return [LATER]
    wanted = " ".join(text for text in texts if name_of(text) in ("tensorflow", "tensorflow-cpu"))
    if not wanted:
        return []
    known = [name for name in _table().sections() if name.startswith("tensorflow ")]
    if exact := re.search(r"==\s*(\d+\.\d+)", wanted):
        return [name if (name := f"tensorflow {exact[1]}") in known else LATER]
    ends = re.findall(r"<\s*2\.(\d+)(?!\.?\d)", wanted)
    below = [f"tensorflow 2.{int(minor) - 1}" for minor in ends]
    return [next((name for name in known if name in below), known[-1])]


def newest(sections: Iterable[str], python_version: str) -> dict[str, str]:
    """The version of each package. A later section overrules an earlier one."""
    found = {}
    for section in sections if python_version in PYTHONS else ():
        for name, row in _table()[section].items():
            cells = row.split()
            version = cells[PYTHONS.index(python_version) if len(cells) > 1 else 0]
            if version != ABSENT:
                found[name] = version
    return found


def bounds(versions: dict[str, str]) -> list[str]:
    return [f"{name}<={version}" for name, version in versions.items()]


def version_of(python: Path) -> str:
    ask = [str(python), "-I", "-S", "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    return run(ask, f"{python} does not start:", quiet=True).split()[-1]


def _is_blamed(name: str, version: str, report: str) -> bool:
    """pip and uv both quote each bound that takes part in a conflict."""
    pattern = rf"(?i)(?<![\w-]){name.replace('-', '[-_.]')}(?![\w-])\S*<={re.escape(version)}"
    return bool(re.search(pattern, report))


def install_within(versions: dict[str, str], install: Callable[[Path], object]) -> dict[str, str]:
    """Calls `install` with a file of constraints, and returns the versions that held.

    A bound gives way to a requirement that needs more.
    """
    with tempfile.TemporaryDirectory() as scratch:
        constraints = Path(scratch, "constraints.txt")
        while True:
            constraints.write_text("".join(f"{bound}\n" for bound in bounds(versions)))
            try:
                install(constraints)
                return versions
            except UserError as error:
                blamed = {n: v for n, v in versions.items() if _is_blamed(n, v, str(error))}
                if not blamed:
                    raise
            for name, version in blamed.items():
                print(f"note: the requirements rule out {name} {version}, which is known to work.")
            versions = {name: versions[name] for name in versions if name not in blamed}
