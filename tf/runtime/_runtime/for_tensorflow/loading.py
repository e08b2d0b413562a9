"""Loads an op library into TensorFlow. Every check comes first, as loading cannot be undone."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import zlib
from pathlib import Path
from types import ModuleType

import tensorflow as tf

from .. import for_lite, libraries, queries, records, versions
from . import converter, functions, internals, portable_ops, ragged, reimport

_LACKS_THE_C_API = (
    "It needs the C API of libtensorflow_framework.so.2, and the installed TensorFlow "
    f"{tf.__version__} lacks that library or a part of it. Install pip's TensorFlow, or look for a "
    "newer release of the package."
)


def load_ops(package: libraries.Package, name: str) -> ModuleType:
    """One build lies in python/ops. A release for several versions has a folder there for each."""
    reimport.allow(package.name)
    here = package.ops_folder
    places = [folder / f"_{name}_ops.so" for folder in (here, *sorted(here.iterdir()))]
    builds = [records.read_record(path, package.name) for path in places if path.is_file()]
    if not builds:
        raise package.missing(places[0], f"run `make {name}_op`")
    build = _choose(builds)
    has_delegate = (here / "_lite_loader.py").exists() and package.delegate(name).exists()
    module = _load(build, has_delegate=has_delegate)
    if has_delegate:
        make_delegate = functools.partial(for_lite.load_delegate, package, name)
        converter.serve_calibration(build.ops, make_delegate)
    return module


def load_library(library: Path, owner: str) -> ModuleType:
    """Loads a library that is in no package. Messages call it `owner`."""
    return _load(_choose([records.read_record(library.absolute(), owner)]), has_delegate=False)


def choose_library(library: Path, owner: str) -> Path:
    """Loads the right build of a library in the author's own layout, and returns its path."""
    reimport.allow(owner)
    library = library.absolute()
    others = (x for x in library.parent.iterdir() if x.name.startswith(f"{library.name}.tf"))
    paths = [*sorted(each for each in others if each.suffix != ".json"), library]
    # In such a layout, NAME.json may be a file of the author's.
    build = _choose([records.read_record(path, owner, Path(f"{path}.json")) for path in paths])
    _open_once(build)
    return build.library


def _choose(builds: list[records.Build]) -> records.Build:
    installed = versions.Installed(
        version=tf.__version__,
        folder=Path(tf.sysconfig.get_lib()),
        compile_flags=tf.sysconfig.get_compile_flags(),
    )
    return versions.choose(builds, installed)


def _load(build: records.Build, has_delegate: bool) -> ModuleType:
    module = _open_once(build)
    refuse = functools.partial(_refuse_function, module, build.ops, build.owner)
    vars(module)["__getattr__"] = refuse
    for op, names in functions.names_in(module, build.ops).items():
        for name in names:
            internals.after_a_failed_call(vars(module)[name], functools.partial(ragged.refuse, op))
    if isinstance(build, records.PortableBuild):
        return portable_ops.wrapped(module, build, has_delegate=has_delegate)
    return module


def _refuse_function(module: ModuleType, ops: list[str], owner: str, wanted: str) -> None:
    pairs = functions.names_in(module, ops).values()
    names = [name for pair in pairs for name in pair if name.islower()]
    raise AttributeError(f"{owner}'s library has no {wanted}. Use: {', '.join(names)}.")


def _open_once(build: records.Build) -> ModuleType:
    if is_loaded(build.library):
        _check_was_not_rebuilt(build)
    else:
        libraries.check_is_whole(build.library, build.owner)
        _check_names_are_free(build)
        internals.CHECKSUMS[build.library] = _checksum(build.library)
    module = _open(build)
    if lacking := [op for op in build.ops if internals.definition(op) is None]:
        ask = getattr(ctypes.CDLL(str(build.library)), "portable_missing_function", None)
        if missing := ask and queries.reason(ask):
            raise ImportError(f"{build.owner} cannot find {missing}.\n{_LACKS_THE_C_API}")
        raise records.record_of_another(build, f"defines no op {lacking[0]}")
    internals.OWNERS.update(dict.fromkeys(build.ops, build.owner))
    return functions.corrected(module, build)


def is_loaded(library: Path) -> bool:
    if sys.platform == "win32":
        return bool(ctypes.windll.kernel32.GetModuleHandleW(str(library)))
    try:
        ctypes.CDLL(str(library), mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _checksum(library: Path) -> int:
    with library.open("rb") as file:
        blocks = iter(functools.partial(file.read, 1 << 20), b"")
        return functools.reduce(lambda so_far, block: zlib.crc32(block, so_far), blocks, 0)


def _check_was_not_rebuilt(build: records.Build) -> None:
    earlier = internals.CHECKSUMS.get(build.library)
    if earlier is not None and earlier != _checksum(build.library):
        raise ImportError(
            f"{build.owner}'s library has changed since this process loaded it, and TensorFlow "
            f"cannot unload the earlier one.\nRestart Python to use the new {build.library.name}."
        )


def _check_names_are_free(build: records.Build) -> None:
    for op in build.ops:
        if internals.definition(op) is None:
            continue
        if hasattr(tf.raw_ops, op):
            owner = "TensorFlow itself"
        else:
            owner = internals.OWNERS.get(op, "another library in this process")
        raise ImportError(
            f"{build.owner} defines the op {op}, which is already defined by {owner}. "
            "Loading both would break both.\n"
            f'Use only one of them, or rename the op, for example to "MyProject>{op}".'
        )


def _open(build: records.Build) -> ModuleType:
    try:
        # A str would have to be UTF-8, which a path in an ASCII locale is not.
        module: ModuleType = tf.load_op_library(os.fsencode(build.library))
    except (SyntaxError, NameError):  # The library is loaded, but its functions are not Python.
        return ModuleType("unusable")
    except tf.errors.OpError as error:
        if "undefined symbol" not in error.message and "libtensorflow" not in error.message:
            fix = "Reinstall the package, or rebuild it on this machine."
        elif isinstance(build, records.PortableBuild):
            fix = _LACKS_THE_C_API
        else:
            fix = (
                f"It was built for {build.distribution} {build.version} ({build.compiler}), and "
                f"the installed TensorFlow {tf.__version__} ({tf.__compiler_version__}) comes "
                f"from another builder. Install that one ({versions.pip_command(build)}) or "
                f"{versions.REBUILD}."
            )
        message = f"{build.owner} cannot load its library: {error.message}\n{fix}"
        raise ImportError(message) from None
    return module
