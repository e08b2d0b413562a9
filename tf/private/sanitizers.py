"""Runs a test with the sanitizer that its ops were built with: sanitizers.py COMMAND...

`sanitizers.py --print LIBRARY...` gives the variables that this takes, as JSON.
Python is not built with one, so the sanitizer's runtime must be loaded before it.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))

from tf.private.linkage import Linkage

_RUNTIME = re.compile(rb"lib(?:clang_rt\.)?([at])san[\w-]*\.so")
_OPTIONS = {
    # Python frees little at its end. TensorFlow reports a failed allocation itself.
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
    # Only the op is instrumented, and nothing true can be said of the rest: see tsan_edges.cc.
    "TSAN_OPTIONS": (
        "halt_on_error=1:allocator_may_return_null=1:die_after_fork=0:detect_deadlocks=0:"
        "ignore_interceptors_accesses=1:report_mutex_bugs=0:report_signal_unsafe=0:"
        "report_thread_leaks=0"
    ),
}


def variables_for(libraries: Iterable[Path]) -> dict[str, str]:
    """The variables that a process needs to load the libraries, if one is sanitized."""
    library = next((each for each in libraries if _RUNTIME.search(each.read_bytes())), None)
    linked = Linkage(library).libraries if library else {}
    if not (runtimes := [path for name, path in linked.items() if _RUNTIME.match(name.encode())]):
        return {}
    # The runtime looks for the C++ library's `throw` as it starts.
    runtimes += [path for name, path in linked.items() if name.startswith("libstdc++")]
    earlier = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    return {
        "LD_PRELOAD": " ".join(dict.fromkeys([*runtimes, *earlier])),
        # The user's own options come last, and so win.
        **{name: f"{ours}:{os.environ.get(name, '')}" for name, ours in _OPTIONS.items()},
        "TF_ENABLE_ONEDNN_OPTS": "0",  # Its allocator pools memory, and so hides an overrun.
    }


def restart_for(library: Path) -> None:
    """Starts this Python again, if it could not load the library as it is."""
    variables = variables_for([library])
    if variables and variables["LD_PRELOAD"] != os.environ.get("LD_PRELOAD"):
        os.execve(sys.executable, sys.orig_argv, {**os.environ, **variables})


def _op_libraries(runfiles: str) -> Iterable[Path]:
    for folder, _, names in os.walk(runfiles):
        for library in (Path(folder, name) for name in names if name.endswith(".so")):
            if {f"{library.name}.json", f"{library.stem}.json"} & {*names}:
                yield library


if __name__ == "__main__":
    if sys.argv[1] == "--print":
        print(json.dumps(variables_for(map(Path, sys.argv[2:]))))
        sys.exit()
    needed = variables_for(_op_libraries(os.environ.get("RUNFILES_DIR", ".")))
    os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, **needed})
