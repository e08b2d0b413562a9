"""The author's sources: which kind of op they hold, and what they start with."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tfop.base.errors import UserError
from tfop.build.cache import Cache
from tfop.project.libraries import C_SUFFIX, CPP_SUFFIXES, HEADER_SUFFIXES

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
PORTABLE_HEADER = "portable/op.h"
INLINE_NAME = "<source>"

_INCLUDE = r'#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]'
_COMMENT = r"//(?:\\\r?\n|[^\n])*|/\*(?s:.*?)\*/"


def _is_cuda(path: Path) -> bool:
    return path.name.endswith((".cu", *(f".cu{suffix}" for suffix in CPP_SUFFIXES)))


@dataclass(frozen=True)
class Source:
    path: Path  # It is relative if the file lies in the working folder.
    content: bytes
    is_inline: bool = False

    @property
    def is_c(self) -> bool:
        return self.path.suffix == C_SUFFIX

    @property
    def is_cuda(self) -> bool:
        return _is_cuda(self.path)

    @property
    def _text(self) -> str:
        return self.content.decode("utf-8-sig", "replace")

    def includes(self) -> list[str]:
        return list(filter(None, re.findall(f"{_COMMENT}|{_INCLUDE}", self._text)))

    def leading_includes(self) -> Iterator[str]:
        """Lists the includes that nothing else comes before."""
        for match in re.finditer(rf"\s+|{_COMMENT}|{_INCLUDE}|(.)", self._text):
            if match[2]:
                return
            if match[1]:
                yield match[1]


def _flattened(paths: Iterable[Paths]) -> Iterator[str]:
    for each in paths:
        is_one = isinstance(each, str | bytes | os.PathLike) or not isinstance(each, Iterable)
        for path in [each] if is_one else each:  # type: ignore[union-attr]
            if not isinstance(path, str | os.PathLike):
                raise TypeError(f"{path!r:.60} is not a path. Pass files' names, or source=TEXT.")
            yield os.fspath(path)


def _checked(given: str) -> Path:
    if "\n" in given or given.lstrip().startswith("#"):
        raise ValueError("This looks like C++, and not like a path. Pass it as source=TEXT.")
    path = Path(os.path.expanduser(given)).absolute()
    if path.is_dir():
        raise ValueError(f'{given} is a folder. Pass its files, as in Path(FOLDER).glob("*.cc").')
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.suffix not in {*CPP_SUFFIXES, C_SUFFIX, ".cu", *HEADER_SUFFIXES}:
        raise ValueError(f"{given} is not named as C++ or C is. End its name in .cc, .c or .cu.")
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def read_sources(
    paths: Iterable[Paths], source: str | None, cuda_source: str | None, cache: Cache
) -> list[Source]:
    files = dict.fromkeys(map(_checked, _flattened(paths)))
    sources = [Source(f, f.read_bytes()) for f in files if f.suffix not in HEADER_SUFFIXES]
    for argument, text, name in [
        ("source", source, "source.cc"),
        ("cuda_source", cuda_source, "source.cu"),
    ]:
        if text is None:
            continue
        if not isinstance(text, str):
            raise TypeError(
                f"{argument} is {text!r:.60}. Pass C++ as a str, or a file as load(PATH)."
            )
        content = text.encode(errors="replace")
        sources.append(Source(cache.text_file(name, content), content, is_inline=True))
    if not sources:
        raise ValueError("There is nothing to compile. Pass a .cc file, or source=TEXT.")
    return sources


def _kinds(includes: Iterable[str]) -> set[str]:
    starts = {"portable": (PORTABLE_HEADER, "portable/gpu.h"), "native": ("tensorflow/",)}
    return {kind for name in includes for kind, start in starts.items() if name.startswith(start)}


def abi_of(sources: list[Source], all_includes: Callable[[Source], list[str]]) -> str:
    """`all_includes` asks the preprocessor, for when the text alone does not tell."""
    kinds = _kinds(name for source in sources for name in source.includes())
    if len(kinds) != 1:
        kinds = _kinds(name for source in sources for name in all_includes(source))
    if len(kinds) == 2:
        raise UserError(
            f"The sources include both {PORTABLE_HEADER} and TensorFlow's own headers. An op is "
            "written with one or the other, so load the two kinds apart."
        )
    if not kinds:
        raise UserError(
            f'The sources hold no op. A portable op includes "{PORTABLE_HEADER}", and a native '
            'one "tensorflow/core/framework/op_kernel.h".'
        )
    return kinds.pop()
