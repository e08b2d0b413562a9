"""Runs the rules until none has anything left to change."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tfop.port.cpp import editing, streams
from tfop.port.cpp.changes import Advice, Change
from tfop.port.cpp.library import Library
from tfop.port.cpp.names import names_in
from tfop.port.cpp.rules import FOR_CODE
from tfop.port.cpp.rules.include_paths import moved_headers
from tfop.port.cpp.source import Source


@dataclass(frozen=True)
class Note:
    """What cannot be rewritten safely, and its replacement."""

    path: Path
    line: int
    message: str
    fails_the_port: bool = False


_Finding = tuple[Source, Change | Advice]


def _about_includes(library: Library) -> Iterator[_Finding]:
    for source, names in names_in(library).items():
        yield from ((source, finding) for finding in moved_headers(names))


def _about_code(library: Library) -> Iterator[_Finding]:
    using_tensorflow = library.using_tensorflow()
    for source, names in names_in(library).items():
        if source in using_tensorflow:
            yield from ((source, finding) for rule in FOR_CODE for finding in rule(names))


def _about_streams(library: Library) -> Iterator[_Finding]:
    for source, found in streams.default_stream_work(library):
        refusal = streams.refused(source, found.at) if isinstance(found, Advice) else None
        yield source, refusal or found


def _settle(
    parsed: dict[Path, Source], find: Callable[[Library], Iterator[_Finding]]
) -> list[_Finding]:
    """Edits `parsed` until only advice is found, and returns that."""
    while True:
        findings = list(find(Library(parsed.values())))
        edited = editing.apply((s, found) for s, found in findings if isinstance(found, Change))
        if not edited:
            return findings
        parsed.update({s.path: Source(s.path, content) for s, content in edited.items()})


def rewrite(
    sources: Mapping[Path, bytes], in_ops: Collection[Path] | None = None
) -> tuple[dict[Path, bytes], list[Note]]:
    """Takes all the C++ and CUDA files of one library, and returns those that change.

    `in_ops` holds the files that go into op libraries, if not all do. A note's line is that of
    the rewritten text.
    """
    parsed = {path: Source(path, content) for path, content in sources.items()}
    # Includes go first, so that a header which has just moved here is not added again.
    _settle(parsed, _about_includes)
    _settle(parsed, _about_code)
    of_ops = {path: parsed[path] for path in parsed if in_ops is None or path in in_ops}
    _settle(of_ops, _about_streams)
    _settle(of_ops, streams.kernel_scopes)
    library = Library((parsed := parsed | of_ops).values())
    findings = [
        *_about_code(library),
        *_about_includes(library),
        *_about_streams(Library(of_ops.values())),
    ]
    notes = {
        (source.path, source.line_of(found.at), found.message, found.message == streams.REFUSAL)
        for source, found in findings
        if isinstance(found, Advice)
    }
    contents = {path: source.text.encode("latin-1") for path, source in parsed.items()}
    changed = {path: content for path, content in contents.items() if content != sources[path]}
    return changed, [Note(*note) for note in sorted(notes)]
