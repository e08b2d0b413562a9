"""Removes the requirements for a TensorFlow that no ported op could run on."""

from __future__ import annotations

import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfop.project import versions
from tfop.project.supported import NATIVE

_MOST_PATCHES = 6


def is_outdated(text: str) -> bool:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return False
    if canonicalize_name(requirement.name) == "tensorflow-gpu":  # Its last release is a stub.
        return True
    releases = (f"{minor}.{patch}" for minor in NATIVE for patch in range(_MOST_PATCHES))
    is_tensorflow = versions.tensorflow_among([requirement.name])
    return bool(is_tensorflow) and not any(map(requirement.specifier.contains, releases))


def without_outdated_lines(content: bytes) -> bytes:
    """Takes setup.cfg, or a file such as requirements.txt."""

    def kept(line: re.Match[bytes]) -> bytes:
        if not is_outdated(line["text"].decode(errors="replace")):
            return line[0]
        return line["key"].rstrip() + line["end"] if line["key"] else b""

    pattern = (
        rb"(?m)^(?P<key>\w+ *= *)?[ \t]*(?P<text>(?i:tensorflow)[^#\r\n]*)[^\r\n]*(?P<end>\r?\n?)"
    )
    return re.sub(pattern, kept, content)
