"""Reports the flags of a Makefile or a CMakeLists.txt, which a new BUILD file lacks."""

from __future__ import annotations

import re

from tfop.port.cpp import Note
from tfop.port.library import OldLibrary
from tfop.port.old_build_system import BACKUP

_FLAG = re.compile(r"(?<![\w-])-[Dl][A-Za-z_][\w=.+-]*")
_PROVIDED = re.compile(
    r"-D(_GLIBCXX_USE_CXX11_ABI|GOOGLE_CUDA|NDEBUG|EIGEN_\w+)\b.*"
    r"|-l(tensorflow_\w+|cuda\w*|m|pthread|dl|stdc\+\+|gomp)"
)


def notes(library: OldLibrary) -> list[Note]:
    found: dict[str, Note] = {}
    for path in library.listed:
        if path.name not in ("Makefile", "CMakeLists.txt"):
            continue
        shown = path if library.changes.exists(path) else BACKUP / path
        text = (library.changes.root / path).read_text(errors="replace")
        for number, line in enumerate(text.splitlines(), 1):
            for flag in _FLAG.findall(line.partition("#")[0]):
                if not _PROVIDED.fullmatch(flag):
                    fix = "add it to copts" if flag[1] == "D" else "list the library in deps"
                    message = f"The new BUILD file lacks {flag}. If the ops need it, {fix}."
                    found.setdefault(flag, Note(shown, number, message))
    return list(found.values())
