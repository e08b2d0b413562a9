"""Headers that old sources count on, but op.h and op_kernel.h do not bring in."""

from __future__ import annotations

from tfop.port.cpp.changes import Change, Findings, Need
from tfop.port.cpp.expressions import qualifier
from tfop.port.cpp.names import Names

_STANDARD = {
    "<cfloat>": "DBL_EPSILON DBL_MAX DBL_MIN FLT_EPSILON FLT_MAX FLT_MIN",
    "<fstream>": "std::fstream std::ifstream std::ofstream",
    "<queue>": "std::priority_queue std::queue",
    "<stack>": "std::stack",
}
_TENSORFLOW = {
    "framework/bounds_check.h": "FastBoundsCheck internal::SubtleMustCopy",
    "lib/gtl/map_util.h": "gtl::FindOrNull gtl::FindWithDefault gtl::InsertIfNotPresent",
    "platform/blocking_counter.h": "BlockingCounter",
    "platform/notification.h": "Notification",
    "platform/stringprintf.h": "strings::Appendf strings::Printf",
}
_ALSO_IN = {"cfloat": "float.h"}


def _is_included(names: Names, header: str) -> bool:
    """Compares only the last name, as some headers have two homes."""
    name = header[1:-1].rpartition("/")[2]
    return any(
        include.name.rpartition("/")[2] in (name, _ALSO_IN.get(name))
        for source in names.library.seen_from(names.source)
        for include in source.includes
    )


def _uses(names: Names, spellings: str, is_standard: bool) -> list[int]:
    source = names.source
    found = []
    for spelling in spellings.split():
        namespace, colons, name = spelling.rpartition("::")
        for at in source.find(name):
            if is_standard:
                is_meant = qualifier(source, at) == namespace + colons and name not in names.macros
            else:
                is_meant = names.is_tensorflows(at, namespace + colons)
            if is_meant:
                found.append(at)
    return found


def missing_headers(names: Names) -> Findings:
    headers = _STANDARD | {f'"tensorflow/core/{path}"': s for path, s in _TENSORFLOW.items()}
    for header, spellings in headers.items():
        uses = _uses(names, spellings, header in _STANDARD)
        if uses and not _is_included(names, header):
            yield from (Change(needs=Need(header, at)) for at in uses)
