"""Lifts the pins that no ported op could run with, and finds what the library's Python needs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfop.port.library import OldLibrary
from tfop.port.python.modules import Modules
from tfop.project import versions
from tfop.project.supported import NATIVE

_MOST_PATCHES = 6
# An old TensorFlow needed old releases of these, and a new one needs new releases.
_FOLLOW_TENSORFLOW = re.compile(r"(tensorflow|tf)-.*|keras.*|h5py|numpy|protobuf|scipy|tensorboard")
# An import names no distribution. So the port adds only these, and those that the library lists.
_NAMED_ALIKE = """
    easydict hypothesis imageio matplotlib mock networkx numba pandas parameterized psutil pytest
    scipy sympy tabulate tensorflow_probability tf_keras tqdm typeguard
"""
_DISTRIBUTIONS = {name: name.replace("_", "-") for name in _NAMED_ALIKE.split()} | {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def lifted(text: str) -> str:
    """Returns the requirement with no bound that is out of date, or nothing if it must go."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return text
    name, bounds = canonicalize_name(requirement.name), requirement.specifier
    if name == "tensorflow-gpu":  # Its last release is a stub.
        return ""
    if versions.tensorflow_among([name]):
        releases = (f"{minor}.{patch}" for minor in NATIVE for patch in range(_MOST_PATCHES))
        return text if any(map(bounds.contains, releases)) else ""
    # An old release has no wheel for today's Python, so a pin becomes the lowest version.
    pins = [each for each in bounds if each.operator in ("==", "~=")]
    ceilings = [x for x in bounds if x.operator[0] == "<" and _FOLLOW_TENSORFLOW.fullmatch(name)]
    if not (pins or ceilings):
        return text
    kept = [str(each) for each in bounds if each not in (*pins, *ceilings)]
    floors = [f">={each.version.removesuffix('.*').partition('+')[0]}" for each in pins]
    requirement.specifier = SpecifierSet(",".join([*kept, *floors]))
    return str(requirement)


def with_lines_lifted(content: bytes) -> bytes:
    """Takes setup.cfg, or a file such as requirements.txt."""

    def new(line: re.Match[bytes]) -> bytes:
        if text := lifted(line["text"].decode("latin-1")).encode("latin-1"):
            return line["start"] + text + line["rest"] + line["end"]
        return line["start"].rstrip() + line["end"] if line["start"].strip() else b""

    pattern = (
        rb"(?m)^(?P<start>(?:\w+ *=(?!=))?[ \t]*)(?P<text>\w[^#\r\n]*?)"
        rb"(?P<rest>[ \t]*(?:#[^\r\n]*)?)(?P<end>\r?\n|\Z)"
    )
    return re.sub(pattern, new, content)


def with_any_later_python(content: bytes) -> bytes:
    """Takes setup.py, setup.cfg or pyproject.toml, and keeps only the lower bounds of Python."""

    def floors(match: re.Match[bytes]) -> bytes:
        bounds = [each.strip() for each in match[2].split(b",")]
        kept = [re.sub(rb"^[=~]=(.*?)(\.\*)?$", rb">=\1", x) for x in bounds if x[:1] != b"<"]
        return match[0] if kept == bounds else match[1] + (b",".join(kept) or b">=3")

    key = rb"""((?:python_requires|requires-python)["']?\s*[=:]\s*["']?)"""
    return re.sub(key + rb"([<>=~!][<>=~!\d.*, ]*)", floors, content)


def _listed(library: OldLibrary) -> dict[str, str]:
    """Returns each line of the files such as requirements.txt, by its name as a module's."""
    files = (path for path in library.files if path.match("*requirements*.txt"))
    lines = (
        x for path in files for x in library.read(path).decode("utf-8-sig", "replace").splitlines()
    )
    found = {}
    for line in lines:
        try:
            requirement = Requirement(lifted(line.partition("#")[0].strip()))
        except InvalidRequirement:
            continue
        if not requirement.url:
            found[canonicalize_name(requirement.name).replace("-", "_")] = str(requirement)
    return found


def imported_by(library: OldLibrary, files: Iterable[Path], *, at_once: bool = False) -> list[str]:
    """Returns the requirements of these modules as they will be, besides TensorFlow's own.

    `at_once` leaves out what a module imports only in a function, or if it can.
    """
    modules, listed = Modules(library, ""), _listed(library)
    imports = (
        each for file in files for each in modules.imports(file) if each.is_certain or not at_once
    )
    names = {x.name.partition(".")[0] for x in imports if not (x.file or x.level)}
    if "tensorflow_probability" in names:  # It needs tf-keras, but does not require it.
        names.add("tf_keras")
    found = (
        listed.get(name.lower()) or _DISTRIBUTIONS.get(name) for name in names - {"tensorflow"}
    )
    return sorted(filter(None, found))
