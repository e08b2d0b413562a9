"""Moves CUDA work from the default stream, where it races with TensorFlow's, to the op's own.

gpu/stream/stream.h has what the new code calls.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product

from tfop.port.cpp.changes import Advice, Change, Edit, Need, after, before, rename, replace
from tfop.port.cpp.expressions import arguments, name_start, other_angle
from tfop.port.cpp.functions import Function, function_around, runs_on_the_gpu
from tfop.port.cpp.library import Library
from tfop.port.cpp.source import Source, Span

_Findings = Iterator[tuple[Source, Change | Advice]]

_HEADER, _STREAM = '"gpu/stream/stream.h"', "tfop::Stream()"
_NULL = ("0", "NULL", "nullptr", "cudaStreamDefault", "cudaStreamLegacy", "cudaStreamPerThread")
# Each function takes its stream after so many arguments.
_STREAM_AT = {"cudaMemcpyAsync": 4, "cudaMemsetAsync": 3, "cudaStreamSynchronize": 0}
_STREAM_AT |= {"GpuLaunchKernel": 4, "CudaLaunchKernel": 4}
_WITHOUT_A_STREAM = {"cudaMemcpy": "tfop::Stream::waited_for()", "cudaMemset": _STREAM}
# These calls use the default stream, unless an argument names another.
_MAY_USE_THE_DEFAULT = re.compile(
    r"cudaMem(cpy|set)(2D|3D|ToSymbol|FromSymbol|ToArray|Peer)\w*|cudaEventRecord|cudaLaunchKernel"
    r"|(\w+::)*cub::Device\w+::\w+|gpuprim::Device\w+::\w+"
    r"|thrust::(?!make_|raw_|device_p|get|tie|complex|\w+_(iterator|vector)$)\w*"
    r"(sort|scan|copy|fill|reduce|transform|unique|sequence|gather|scatter|count|find|for_each"
    r"|_element|bound|partition|remove|replace|reverse|product|difference|merge|search|generate)\w*"
)
_OF_A_HANDLE = re.compile(
    r"cu(blas|fft|rand|sparse|solver|dnn)(?!\w*(Create|Destroy|Get|Set|Plan))[A-Z]\w+"
)
_NAMES_A_STREAM = re.compile(r"(?i)stream|eigen_(gpu_)?device|gpudevice")
REFUSAL = (
    "This uses the default stream, which races with TensorFlow's, and the port cannot tell how to "
    "order the two. Give it the op's stream, such as tfop::Stream(), and remove the #error."
)


def _change(at: int, *edits: Edit) -> Change:
    return Change(*edits, needs=Need(_HEADER, at))


def _with_stream(source: Source, given: list[Span], place: int, stream: str) -> Change | None:
    """The arguments before the stream that a launch may leave out are zero."""
    if len(given) <= place:
        added = ", 0" * (place - len(given)) + f", {stream}"
        return _change(given[0].first, after(source, given[-1].last, added))
    if source.spelling(*given[place]) in _NULL:
        return _change(given[0].first, replace(source, *given[place], stream))
    return None


def _configuration(source: Source, opener: int) -> list[Span]:
    """Splits what stands between <<< and >>>."""
    found, first, at = [], opener + 1, opener + 1
    while source[at] not in ("", ";"):
        is_last = source.spelling(at, at + 2) == ">>>" and source[at + 3] == "("
        if is_last or source[at] == ",":
            found.append(Span(first, at - 1))
            first = at + 1
        if is_last:
            return found
        closer = other_angle(source, at) if source[at] == "<" else None
        at = closer if closer and source[closer + 1] == "(" else at
        at = max(at, source.partner.get(at, at)) + 1
    return []


def _is_left_alone(source: Source, at: int) -> bool:
    function = function_around(source, at)
    if not function:
        return not source.tokens[at].directive  # It is a declaration.
    in_order = source.spelling(function.body.first, function.body.first + 4)
    return runs_on_the_gpu(source, function) or in_order == "{consttfop::DefaultStream"


def _at_the_start(source: Source, function: Function, statement: str) -> Edit:
    brace = function.body.first
    gap = source.text[source.tokens[brace].end : source.tokens[brace + 1].start]
    line = re.search(r"\n([ \t]*)[^\n]", f"{gap}x")
    return after(
        source, brace, f"{source.line_end}{line[1]}{statement}" if line else f" {statement}"
    )


def _for_the_whole_function(source: Source, at: int) -> Change | Advice:
    """Orders work that is no single call, if nothing else in its function has a stream."""
    if function := function_around(source, at):
        nulls = {source[each + 1] for each in _null_streams(source)}
        words = source.words(Span(function.parameters.first, function.body.last)) - nulls
        if not any(
            map(_NAMES_A_STREAM.search, words - {"cudaStream_t", "Stream", "DefaultStream"})
        ):
            return _change(
                at, _at_the_start(source, function, "const tfop::DefaultStream in_order;")
            )
    return Advice(at, REFUSAL)


def _null_streams(source: Source) -> list[int]:
    """Finds each variable that holds the default stream for good."""
    found = [
        x for x in source.find("cudaStream_t") if source[x + 2] == "=" and source[x + 3] in _NULL
    ]
    uses = {at: [x for x in source.find(source[at + 1]) if x != at + 1] for at in found}
    return [
        at
        for at in found
        if not any(
            "&" in source[x - 1] or source[x + 1] == "="
            for x in uses[at]
            if source[x - 1] != "cudaStream_t"
        )
    ]


def _has_an_open_angle(source: Source, span: Span) -> bool:
    text = source.spelling(*span)
    return text.count("<") > text.count(">")


def _calls(source: Source, has_own_streams: bool) -> Iterator[tuple[int, Change | Advice | None]]:
    for at in source.find("<<"):  # Some editors write `<< <`.
        if (
            source[at + 1] == "<"
            and source[at - 1] != "operator"
            and _configuration(source, at + 1)
        ):
            yield at, Change(replace(source, at, at + 1, "<<<"))
    for at in source.find("<<<"):
        given = _configuration(source, at)
        if len(given) > 1:
            yield at, _with_stream(source, given, 3, _STREAM)
        elif source[at - 1] != "operator":
            yield at, _for_the_whole_function(source, at)
    for at, _ in source.calls(*_STREAM_AT, *_WITHOUT_A_STREAM):
        name, given = source[at], arguments(source, at + 1)
        while name.endswith("Kernel") and given[1:] and _has_an_open_angle(source, given[0]):
            given[:2] = [Span(given[0].first, given[1].last)]  # The kernel is a template.
        place = _STREAM_AT.get(name, _STREAM_AT.get(f"{name}Async", 0))
        if len(given) < max(place, 1):  # A macro holds some of its arguments.
            yield at, _for_the_whole_function(source, at)
        elif change := _with_stream(source, given, place, _WITHOUT_A_STREAM.get(name, _STREAM)):
            renamed = [rename(source, at, f"{name}Async")] if name in _WITHOUT_A_STREAM else []
            yield at, _change(at, *renamed, *change.edits)
    for opener in (
        at for at in source.find("(") if source.is_word(at - 1) and at in source.partner
    ):
        first, closer = name_start(source, opener - 1), source.partner[opener]
        name = source.spelling(first, opener - 1).removeprefix("::")
        given_words = (
            source.spelling(opener, closer) if _MAY_USE_THE_DEFAULT.fullmatch(name) else ""
        )
        if source.spelling(first - 4, first - 1) == "DefaultStream(),":
            continue
        if (
            given_words and not re.search(r"(?i)stream|\.on\(|thrust::(host|seq)\b", given_words)
        ) or (not has_own_streams and _OF_A_HANDLE.fullmatch(name)):
            start = before(source, first, "(tfop::DefaultStream(), ")
            yield first, _change(first, start, after(source, closer, ")"))
    for at in (*source.find("device_vector"), *_null_streams(source)):
        yield at, _for_the_whole_function(source, at)


def _stream_parameters(source: Source) -> Iterator[tuple[str, int, Span]]:
    """Yields each function that takes a stream, with the place and the text of that parameter."""
    for at in source.find("cudaStream_t"):
        opener = source.enclosing[at]
        if opener is not None and source.is_word(opener - 1) and not function_around(source, at):
            for place, parameter in enumerate(arguments(source, opener)):
                if parameter.first <= at <= parameter.last and source[at + 1] not in ("*", "&"):
                    yield source[opener - 1], place, parameter


def _null_arguments(library: Library) -> _Findings:
    """The library's own functions may be given the default stream, or take it by default."""
    places = set()
    for source in library.sources:
        for name, place, (_, last) in _stream_parameters(source):
            places.add((name, place))
            if source[last - 1] == "=" and source[last] in _NULL:
                yield source, _change(last, rename(source, last, _STREAM))
    for source, (name, place) in product(library.sources, sorted(places)):
        for at in source.find(name):
            opener = (other_angle(source, at + 1) or at) + 1 if source[at + 1] == "<" else at + 1
            given = arguments(source, opener)[place : place + 1] if source[opener] == "(" else []
            if given and source.spelling(*given[0]) in _NULL and not _is_left_alone(source, at):
                yield source, _change(at, replace(source, *given[0], _STREAM))


def default_stream_work(library: Library) -> _Findings:
    yield from _null_arguments(library)
    has_own_streams = any(re.search(r"\bcu\w+SetStream", each.text) for each in library.sources)
    for source in library.sources:
        if re.search(r"<<\s*<|LaunchKernel|thrust|cub::|gpuprim|\bcu[a-z]+[A-Z]", source.text):
            for at, finding in _calls(source, has_own_streams):
                if finding and not _is_left_alone(source, at) and not source.is_under("^if0$", at):
                    yield source, finding


def _names_of(library: Library, source: Source, at: int) -> tuple[set[str], Function | None]:
    """Returns the names by which other code may reach the token."""
    if directive := source.tokens[at].directive:
        return {source[directive.first + 2]}, None
    if not (function := function_around(source, at)):  # It may be a parameter's default.
        opener = source.enclosing[at]
        return {source[opener - 1]} if opener and source[opener] == "(" else set(), None
    names = {*library.scopes(source).around(at)[-1:]}
    # It takes both parts of `Functor<T>::name<T>`.
    for last in (
        function.name,
        *([function.name - 2] if source[function.name - 1] == "::" else []),
    ):
        names.add(source[(other_angle(source, last) or last) - 1 if source[last] == ">" else last])
    return names - {"operator"}, function


def kernel_scopes(library: Library) -> _Findings:
    """Starts a KernelScope in each Compute that may lead to a use of tfop::Stream."""
    pending = [
        (s, at) for s in library.sources for at in s.find("tfop") if s[at + 2] != "KernelScope"
    ]
    seen = {"tensorflow", "functor", "Compute"}
    while pending:
        source, at = pending.pop()
        names, function = _names_of(library, source, at)
        if function and source[function.name] == "Compute":
            context = source[function.parameters.last - 1]
            is_an_ops = re.search(
                r"OpKernelContext\*(const)?\w+\)$", source.spelling(*function.parameters)
            )
            if is_an_ops and "KernelScope" not in source.words(function.body):
                scope = _at_the_start(
                    source, function, f"const tfop::KernelScope stream_scope({context});"
                )
                yield (
                    source,
                    Change(scope, needs=Need('"gpu/stream/kernel_scope.h"', function.name)),
                )
            if is_an_ops:
                continue
        pending += [(s, use) for s in library.sources for use in s.find(*names - seen)]
        seen |= names


def refused(source: Source, at: int) -> Change | None:
    """Stops a build with CUDA at the line, unless an earlier port has."""
    token = source.tokens[at]
    start = source.tokens[token.directive.first].start if token.directive else token.start
    start = source.text.rfind("\n", 0, start) + 1
    if source.text.endswith(line := f'#error "{REFUSAL}"{source.line_end}', 0, start):
        return None
    return Change(Edit(source, start, start, line))
