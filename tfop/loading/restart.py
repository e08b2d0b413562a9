"""What only a new start can get into a process: a sanitizer, the simulated GPU, a new library."""

from __future__ import annotations

import builtins
import os
import sys
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.build.cuda import SIMULATED_GPU, SIMULATED_VARIABLE
from tfop.build.debugging import sanitizer_variables, variables_of
from tfop.project import sdk
from tfop.project.runtime import import_tensorflow


def _is_plain_script() -> bool:
    """A notebook would lose its state, and a test runner holds on to the output."""
    main = sys.modules["__main__"]
    is_file = os.path.isfile(getattr(main, "__file__", "")) and not main.__spec__
    is_in_pytest = "pytest" in sys.modules and "PYTEST_VERSION" in os.environ
    is_embedded = is_in_pytest or hasattr(builtins, "__IPYTHON__")
    return is_file and not (sys.flags.interactive or is_embedded)


def with_sanitizer(library: Path, config: str | None) -> None:
    variables = sanitizer_variables(sdk.HOME, [library])
    runtime = variables.get("LD_PRELOAD", "").partition(" ")[0]
    preloaded = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    if not runtime or os.path.realpath(runtime) in map(os.path.realpath, preloaded):
        return
    if any("san" in Path(each).name for each in preloaded):
        raise UserError("This process has another sanitizer, and can have only one. Use that one.")
    _start_again("sanitizer", config or "asan", variables)


def with_simulated_gpu() -> None:
    if not os.environ.get(SIMULATED_VARIABLE):
        _start_again("simulated GPU", SIMULATED_GPU, variables_of(sdk.HOME, SIMULATED_GPU))
    import_tensorflow()
    from tfop.testing import simulated_gpu  # Only now, as it imports TensorFlow.

    simulated_gpu.place_ops()


def refuse_replaced_libraries(linked: list[Path]) -> None:
    """The system's loader gives every op the copy of a shared library that it opened first."""
    if not (linked and system.IS_LINUX):
        return
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).split("\n")
    deleted = {line.split(maxsplit=5)[-1] for line in lines if line.endswith(" (deleted)")}
    for library in linked:
        if f"{library.resolve()} (deleted)" in deleted:
            raise UserError(
                f"{library} has changed since this process opened it, and the op would run its "
                "earlier code. Restart Python, or link a static library instead."
            )


def _start_again(tool: str, config: str, variables: dict[str, str]) -> None:
    if not _is_plain_script():
        raise UserError(
            f"A {tool} must be there when Python starts. Start this program through tfop, as in "
            f"`tfop run --config={config} jupyter lab`."
        )
    print(f"tfop: starting this script again, with the {tool}.", file=sys.stderr)
    sys.stdout.flush()
    # By its whole path, as the script may have changed the working folder.
    script = str(sys.modules["__main__"].__file__)
    arguments = [script if word == sys.argv[0] else word for word in sys.orig_argv]
    os.execve(sys.executable, arguments, {**os.environ, **variables})
