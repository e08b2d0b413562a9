"""Turns a compiler's output into its first error, at the author's line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from tfop.base.errors import UserError
from tfop.build.toolchain import encodable
from tfop.project.old_code import advice

_PLACE = re.compile(
    r"(?m)^(?P<through>In file included from | +from )?(?P<file>\S[^\n]*?):(?P<line>\d+)"
    r"(?::(?P<column>\d+))?[:,](?: (?:fatal )?(?P<kind>error|warning): (?P<text>.*))?"
)
# nvcc writes "op.cu(12): error: ...", where the other compilers write "op.cu:12: error: ...".
_NVCC_PLACE = re.compile(r"(?m)^(\S[^\n]*?)\((\d+)\): (error|warning)[^:]*:")


class CompileError(UserError):
    """`filename` and `lineno` give the author's line, if there is one. `log` is all the output."""

    def __init__(
        self, message: str, log: str = "", filename: str | None = None, lineno: int | None = None
    ) -> None:
        super().__init__(message)
        self.log, self.filename, self.lineno = log or message, filename, lineno


CompileError.__module__ = "tfop"


def _quoted(place: re.Match[str]) -> list[str]:
    with suppress(OSError, IndexError):
        lines = Path(encodable(place["file"])).read_text("utf-8-sig", "replace").split("\n")
        line = lines[int(place["line"]) - 1].rstrip().expandtabs()
        caret = [f"{'':5} | {'^':>{place['column']}}"] if place["column"] else []
        return [f"{place['line']:>5} | {line}", *caret]
    return []


def first_error(
    log: str, is_authors: Callable[[Path], bool], names: Mapping[str, str]
) -> CompileError:
    """`names` has what to call those files that the author does not know by their paths."""
    places = list(_PLACE.finditer(_NVCC_PLACE.sub(r"\1:\2: \3:", log)))
    errors = [i for i, place in enumerate(places) if place["kind"] == "error"]
    if not errors:
        return CompileError(log.strip())
    at = errors[0]
    starts = [i for i, place in enumerate(places) if place["kind"]]
    before = max((i for i in starts if i < at), default=-1)
    after = min((i for i in starts if i > at), default=len(places))
    # GCC says what led to an error before it, and clang after it. An #include tells the least.
    related = [places[at], *places[before + 1 : at], *places[at + 1 : after]]
    related.sort(key=lambda place: (bool(place["through"]), ": note: candidate" in place[0]))
    place = next(
        (each for each in related if is_authors(Path(encodable(each["file"])))), places[at]
    )
    name = names.get(encodable(place["file"]), place["file"])
    where = ":".join(filter(None, [name, place["line"], place["column"]]))
    lines = [f"{where}: {places[at]['text']}", *_quoted(place), advice(log)]
    if len(errors) > 1 or place is not places[at]:
        lines.append("The exception's `log` has the compiler's whole output.")
    return CompileError("\n".join(filter(None, lines)), log, name, int(place["line"]))


@contextmanager
def as_compile_error() -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        raise error.with_traceback(None) from None  # Our frames would bury the message.
    except UserError as error:
        raise CompileError(str(error)) from None
