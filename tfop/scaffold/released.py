"""Recognises the files that a release put in a project, by the digests in digests/."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

EXAMPLES = (
    "benchmarks",
    "examples/c_host",
    "examples/segment_image.py",
    "examples/segmentation_ops",
    "examples/triton_add",
    "examples/wordpiece",
    "examples/zstd_strings",
    "tensorflow_time_two",
    "tensorflow_zero_out",
)


@cache
def released(kind: str) -> dict[Path, list[tuple[str, int]]]:
    """The digest and the size of each form that a file had. `kind` is first_release or thin."""
    forms = defaultdict(list)
    for line in (Path(__file__).with_name("digests") / f"{kind}.txt").read_text().splitlines()[1:]:
        digest, size, path = line.split()
        forms[Path(path)].append((digest, int(size)))
    return dict(forms)


def appended_to(kind: str, path: Path, content: bytes) -> bytes | None:
    """What the author added at the file's end, or None if they changed it in another way."""
    content = content.replace(b"\r\n", b"\n")
    if path == Path("README.md"):  # init wrote two names into it.
        named = rb"\A# \S+(\n\nCustom ops for TensorFlow, in the namespace `)\w+"
        content = re.sub(named, rb"# ${name}\1${namespace}", content)
    for digest, size in sorted(released(kind).get(path, []), key=lambda form: -form[1]):
        if hashlib.sha256(content[:size]).hexdigest().startswith(digest):
            return content[size:]
    return None
