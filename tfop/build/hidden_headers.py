"""Refuses a build in which a header that no rule lists hides one that a rule does.

Bazel shows the compiler only the listed files, so it would compile other code without a word.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tfop.base.errors import UserError
from tfop.project.targets import Library, Op, closure


def refuse_hiding(op: Op, read: Iterable[str]) -> None:
    """`read` has the files that the compiler read for the op and its deps."""
    targets: list[Op | Library] = [op, *(x for x in closure(op.deps) if isinstance(x, Library))]
    listed = {path for each in targets for path in (*each.srcs, *each.hdrs)}
    by_name = defaultdict(list)
    for path in sorted(listed):
        by_name[path.name].append(path)
    own = (x for x in read if os.path.basename(x) in by_name and not os.path.isabs(x))
    found = {Path(os.path.normpath(x)) for x in own if not x.startswith(".tfop/")}
    for path in sorted(found - listed):
        if hidden := next((x for x in by_name[path.name] if x not in found), None):
            raise UserError(
                f"{op.name} is compiled with {path}, which no rule lists, and not with {hidden}, "
                "which Bazel would take. List the first in hdrs, or rename or remove it."
            )
