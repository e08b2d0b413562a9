"""Loads this package's TFLite delegates. The build copies this file into each package."""

from __future__ import annotations

import importlib
import importlib.util
import struct
import sys
from pathlib import Path
from typing import Any

_PACKAGE = __name__.removesuffix(".python.ops._lite_loader")
_RUNTIMES = ("ai_edge_litert", "tflite_runtime", "tensorflow")


def _loader() -> Any:
    """Any runtime's delegate object suits the others. Two runtimes in one process may clash."""
    imported = (name for name in _RUNTIMES if sys.modules.get(name))
    installed = filter(importlib.util.find_spec, _RUNTIMES)
    runtime = next(imported, None) or next(installed, None)
    if runtime is None:
        raise ImportError(
            f"{_PACKAGE}'s delegate needs a runtime. Run `pip install ai-edge-litert`."
        )
    if runtime == "tensorflow":
        return importlib.import_module(runtime).lite.experimental.load_delegate
    return importlib.import_module(f"{runtime}.interpreter").load_delegate


def _is_cut_short(library: Path) -> bool:
    """The system would load such a file, and kill the process at the first missing byte."""
    data = library.read_bytes()
    if not b"\x7fELF\x02\x01".startswith(data[:6]):  # The system says what else it is.
        return False
    try:
        first, table, segments, sections = struct.unpack_from("<32xQQ8xH2xH2x", data)
        spans = [struct.unpack_from("<8xQ16xQ", data, first + 56 * i) for i in range(segments)]
    except (struct.error, OverflowError):
        return True
    end = table + 64 * sections
    # A copy may reserve the file's length first, and so leave zeros at its end.
    ends_in_zeros = sections > 1 and not any(data[end - 64 : end])
    return ends_in_zeros or max([end, *map(sum, spans)]) > len(data)


def load_delegate(name: str) -> Any:
    """Returns a new delegate with the ops of `custom_op(name = name, lite = True)`."""
    library = Path(__file__).absolute().parents[2] / f"{name}_lite.so"
    if archive := next(filter(Path.is_file, library.parents), None):
        raise ImportError(
            f"{_PACKAGE} is imported from the archive {archive}, but the system loads a delegate "
            "only from a file of its own.\nInstall the package with pip, or unpack the archive."
        )
    if not library.is_file():
        raise ImportError(
            f"{_PACKAGE} has no {library.name}.\nIn a checkout, set `lite = True` in its custom_op "
            f"and run `make {name}_op`. Otherwise reinstall the package."
        )
    try:
        if _is_cut_short(library):
            raise OSError(f"{library} is cut short, as by a failed copy.")
        return _loader()(str(library))
    except OSError as error:
        raise ImportError(
            f"{_PACKAGE} cannot load its delegate: {error}\n"
            "Reinstall the package, or rebuild it on this machine."
        ) from None
