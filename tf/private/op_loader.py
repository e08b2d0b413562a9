"""Loads this package's op libraries. The build copies this file into each package.

A library that does not suit the running TensorFlow may load and then read garbage, and loading
cannot be undone. So each check comes first, from the build record that lies beside the library.
"""

from __future__ import annotations

import ctypes
import functools
import hashlib
import importlib.machinery
import json
import os
import re
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import _pywrap_python_op_gen, op_def_registry

_RECORD_FORMAT = 1
_REBUILD = "rebuild the package against this one"


def _package() -> str:
    """Beside a library in the author's own layout, this file is NAME.so.py, and no module."""
    if not __file__.endswith(".so.py"):
        return __name__.removesuffix(".python.ops._op_loader")
    folders = Path(__file__).absolute().parents
    packages = [folder.name for folder in folders if (folder / "__init__.py").exists()]
    return packages[-1] if packages else Path(__file__).stem


_PACKAGE = _package()
# Who loaded each op. TensorFlow holds this for all loaders, as it must last as long as the ops.
_OWNERS: dict[str, str] = vars(op_def_registry).setdefault("_tfop_owners", {})
# The loaders of older packages read this instead.
LOADED_OPS: set[str] = {op for op, owner in _OWNERS.items() if owner == _PACKAGE}


class _Build(NamedTuple):
    owner: str
    library: Path
    ops: list[str]
    version: str
    distribution: str
    builder: str
    compiler: str
    abi_flags: list[str]
    cxx_library: str


class _PortableBuild(NamedTuple):
    owner: str
    library: Path
    ops: list[str]
    oldest: str


def load_ops(name: str) -> Any:
    """Loads the library of `custom_op(name = name)`.

    Returns:
      A module with a function for each op, such as `zero_out` for `ZeroOut`. A keyword gets an
      underscore, as in `pass_` for `Pass`.

    Raises:
      ImportError: No build suits the running TensorFlow, or an op's name is taken.
    """
    return _load(_choose(_find_builds(name)))


def load_library(library: Path, owner: str) -> Any:
    """Like `load_ops`, for a library anywhere. Its record is LIB.so.json or LIB.json.

    Args:
      library: The library's file.
      owner: What messages call it, in place of a package's name.
    """
    return _load(_choose([_read_record(library.absolute(), owner)]))


def choose_library(path: str) -> str:
    """For the author's own call of tf.load_op_library: loads the right build, and names it.

    Raises:
      ImportError: As `load_ops` does.
    """
    given = Path(path).absolute()
    others = (each for each in given.parent.iterdir() if each.name.startswith(f"{given.name}.tf"))
    libraries = [*sorted(each for each in others if each.suffix != ".json"), given]
    build = _choose([_read_record(library, _PACKAGE) for library in libraries])
    if not _is_loaded(build.library):
        _check_names_are_free(build)
        _open(build)
    return str(build.library)


def _load(build: _Build | _PortableBuild) -> ModuleType:
    if not _is_loaded(build.library):
        _check_names_are_free(build)
    module = _open(build)
    LOADED_OPS.update(build.ops)
    _OWNERS.update(dict.fromkeys(build.ops, build.owner))
    vars(module)["__getattr__"] = functools.partial(
        _refuse_function, module, build.ops, build.owner
    )
    return _with_static_shapes(module, build) if isinstance(build, _PortableBuild) else module


def _functions_of(module: ModuleType, ops: Iterable[str]) -> list[str]:
    """Each op has two functions, such as my_op and MyOp."""
    letters = set(map(_letters, ops))
    functions = (name for name, value in vars(module).items() if isinstance(value, FunctionType))
    return [name for name in functions if _letters(name) in letters]


def _refuse_function(module: ModuleType, ops: list[str], owner: str, wanted: str) -> None:
    names = filter(str.islower, _functions_of(module, ops))
    raise AttributeError(f"{owner}'s library has no {wanted}. Use: {', '.join(names)}.")


def _choose(builds: list[_Build | _PortableBuild]) -> _Build | _PortableBuild:
    if isinstance(builds[0], _PortableBuild):
        _check_is_recent_enough(builds[0])
        return builds[0]
    build = _build_for_this_version([each for each in builds if isinstance(each, _Build)])
    _check_same_abi(build)
    return build


def _find_builds(name: str) -> list[_Build | _PortableBuild]:
    """One build lies beside this file; several lie in a folder each."""
    here = Path(__file__).parent
    libraries = [folder / f"_{name}_ops.so" for folder in (here, *sorted(here.iterdir()))]
    builds = [_read_record(library, _PACKAGE) for library in libraries if library.is_file()]
    if not builds:
        raise ImportError(
            f"{_PACKAGE} has no _{name}_ops.so in {here}.\n"
            f"In a checkout, run `make {name}_op`. Otherwise reinstall the package."
        )
    return builds


def _read_record(library: Path, owner: str) -> _Build | _PortableBuild:
    beside = Path(f"{library}.json")
    path = (
        beside if beside.exists() or __file__.endswith(".so.py") else library.with_suffix(".json")
    )
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["format"] != _RECORD_FORMAT:
            raise ValueError(f"it has format {record['format']}, not {_RECORD_FORMAT}")
        if record["abi"] == "portable":
            return _PortableBuild(
                owner, library, list(record["ops"]), record["tensorflow"]["oldest"]
            )
        fields = {"cxx_library": "libstdc++", **record["tensorflow"]}  # Older records lack it.
        built_for = {field: fields[field] for field in _Build._fields[3:]}
        return _Build(owner, library, list(record["ops"]), **built_for)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ImportError(
            f"{owner} cannot read its build record, {path} ({type(error).__name__}: {error}).\n"
            "Reinstall or rebuild the package."
        ) from None


def _abi_version(version: str) -> str:
    """The patch releases of a minor version share an ABI. No two nightlies do."""
    return version if "dev" in version else ".".join(version.split(".")[:2])


def _pip_command(build: _Build) -> str:
    version = _abi_version(build.version)
    pattern = version.replace("-dev", ".dev") if "dev" in version else version + ".*"
    return f'pip install "{build.distribution}=={pattern}"'


def _build_for_this_version(builds: list[_Build]) -> _Build:
    for build in builds:
        if _abi_version(build.version) == _abi_version(tf.__version__):
            return build
    *older, newest = (_abi_version(build.version) for build in builds)
    has = f"builds for TensorFlow {', '.join(older)} and" if older else "a build for TensorFlow"
    releases = [build for build in builds if "dev" not in build.version]
    alone = " A nightly's build serves that nightly alone." * (releases != builds)
    raise ImportError(
        f"{builds[0].owner} has {has} {newest}, but {tf.__version__} is installed.{alone}\n"
        f"Install a matching TensorFlow ({_pip_command((releases or builds)[-1])}) or {_REBUILD}."
    )


def _check_is_recent_enough(build: _PortableBuild) -> None:
    running, oldest = ([*map(int, text.split(".")[:2])] for text in (tf.__version__, build.oldest))
    if running < oldest:
        raise ImportError(
            f"{build.owner} needs TensorFlow {build.oldest} or later, but {tf.__version__} is "
            f'installed.\nUpgrade it (pip install "tensorflow>={build.oldest}").'
        )


def _installed_builder() -> str:
    site_packages = Path(tf.sysconfig.get_lib()).parent
    installers = site_packages.glob(f"tensorflow*-{tf.__version__}.dist-info/INSTALLER")
    return "conda" if any(path.read_text().strip() == "conda" for path in installers) else "pip"


def _check_same_abi(build: _Build) -> None:
    builder = _installed_builder()
    if builder != build.builder:
        raise ImportError(
            f"{build.owner} was built for {build.builder}'s TensorFlow {build.version}, but "
            f"{builder}'s {tf.__version__} is installed, which has another Abseil and protobuf.\n"
            f"Use an environment with {build.builder}'s TensorFlow ({_pip_command(build)})."
        )
    cxx_library = "libc++" if "-stdlib=libc++" in tf.sysconfig.get_compile_flags() else "libstdc++"
    if cxx_library != build.cxx_library:
        raise ImportError(
            f"{build.owner} was built with the C++ library {build.cxx_library}, but the installed "
            f"TensorFlow {tf.__version__} with {cxx_library}.\n"
            f"Install the official TensorFlow ({_pip_command(build)}) or {_REBUILD}."
        )
    flags = sorted(flag for flag in tf.sysconfig.get_compile_flags() if flag.startswith("-D"))
    if flags != build.abi_flags:
        raise ImportError(
            f"{build.owner} was built with {' '.join(build.abi_flags)}, but the installed "
            f"TensorFlow {tf.__version__} with {' '.join(flags)}.\n"
            f"Install the official TensorFlow ({_pip_command(build)}) or {_REBUILD}."
        )


def _is_loaded(library: Path) -> bool:
    try:
        ctypes.CDLL(str(library), mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _owner(op: str) -> str:
    if hasattr(tf.raw_ops, op):
        return "TensorFlow itself"
    if op in _OWNERS:
        return _OWNERS[op]
    for name, module in list(sys.modules.items()):
        if name.endswith("._op_loader") and op in getattr(module, "LOADED_OPS", ()):
            return name.removesuffix(".python.ops._op_loader")
    return "another library in this process"


def _check_names_are_free(build: _Build | _PortableBuild) -> None:
    for op in build.ops:
        if op_def_registry.get(op) is not None:
            raise ImportError(
                f"{build.owner} defines the op {op}, which is already defined by {_owner(op)}. "
                "Loading both would break both.\n"
                f'Use only one of them, or rename the op, for example to "MyProject>{op}".'
            )


def _open(build: _Build | _PortableBuild) -> ModuleType:
    try:
        module: ModuleType = tf.load_op_library(str(build.library))
    except SyntaxError:  # The library is loaded, and a name in it is a keyword such as async.
        return _module_without_keywords(build.ops)
    except tf.errors.OpError as error:
        if "undefined symbol" not in error.message and "libtensorflow" not in error.message:
            fix = "Reinstall the package, or rebuild it on this machine."
        elif isinstance(build, _PortableBuild):
            fix = (
                "It needs the C API of libtensorflow_framework.so.2, and the installed TensorFlow "
                f"{tf.__version__} lacks that library or a part of it. Install pip's TensorFlow, "
                "or look for a newer release of the package."
            )
        else:
            fix = (
                f"It was built for {build.distribution} {build.version} ({build.compiler}), and "
                f"the installed TensorFlow {tf.__version__} ({tf.__compiler_version__}) comes "
                f"from another builder. Install that one ({_pip_command(build)}) or {_REBUILD}."
            )
        message = f"{build.owner} cannot load its library: {error.message}\n{fix}"
        raise ImportError(message) from None
    is_whole = set(map(_letters, build.ops)) <= set(map(_letters, _functions_of(module, build.ops)))
    return module if is_whole else _module_without_keywords(build.ops)


def _source_without_keywords(op: str) -> str:
    """TensorFlow's generator skips an op named as a keyword of Python 2, and knows no later one."""

    def generate(name: str) -> str:
        ops = op_def_pb2.OpList(op=[op_def_registry.get(op)])
        ops.op[0].name = name
        return str(_pywrap_python_op_gen.GetPythonWrappers(ops.SerializeToString()).decode())

    if "\ndef " not in (source := generate(op)):
        source = re.sub(rf"\b{op}_\b", op, generate(f"{op}_"))
    return re.sub(r'(?<!")\b(async|await|nonlocal)\b(?!")', r"\1_", source)


def _module_without_keywords(ops: list[str]) -> ModuleType:
    """Like that of tf.load_op_library. tfop.testing makes it in other processes from _SOURCE."""
    source = "".join(map(_source_without_keywords, ops))
    name = hashlib.sha256(source.encode()).hexdigest()
    if name not in sys.modules:
        module = ModuleType(name)
        module.__spec__ = importlib.machinery.ModuleSpec(name, None)
        vars(module).update(_IS_TENSORFLOW_PLUGIN=True, _SOURCE=source)
        exec(source, vars(module))
        sys.modules[name] = module
    return sys.modules[name]


# TensorFlow's C API cannot show attributes to a shape rule. So where a portable op's rule needs
# them, Python applies it to each node of a graph. portable/tf/python_shapes.cc has the format.

_Reply = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int64), ctypes.c_int64, ctypes.c_char_p)


def _with_static_shapes(module: ModuleType, build: _PortableBuild) -> ModuleType:
    library = ctypes.CDLL(str(build.library))
    library.portable_shape_needs_attrs.restype = ctypes.c_bool
    library.portable_infer_shapes.restype = None
    if not (ops := {op for op in build.ops if library.portable_shape_needs_attrs(op.encode())}):
        return module

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def with_shapes(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            if not tf.executing_eagerly():
                # Keras 2 may give a stand-in, which has no node.
                node = getattr(result[0] if isinstance(result, tuple) else result, "op", None)
                if isinstance(node, tf.Operation) and node.type in ops:
                    _set_shapes(library, node)
            return result

        wrapper: Callable[..., Any] = tf.autograph.experimental.do_not_convert(with_shapes)
        return wrapper

    wrapped = ModuleType(module.__name__)
    vars(wrapped).update(vars(module))
    for name in _functions_of(module, ops):
        setattr(wrapped, name, wrap(getattr(module, name)))
    return wrapped


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _words(value: Any) -> Iterator[int]:
    if isinstance(value, list | bytes):
        yield len(value)
        for item in value:
            yield from _words(item)
    else:
        yield struct.unpack("I", struct.pack("f", value))[0] if isinstance(value, float) else value


def _set_shapes(library: ctypes.CDLL, node: tf.Operation) -> None:
    words: list[int] = []
    for attr in node.op_def.attr:
        if attr.type != "type":
            value = node.get_attr(attr.name)
            words += _words(value if isinstance(value, list) else [value])
    for shape in (tensor.shape for tensor in node.inputs):
        words += [-1] if shape.rank is None else _words([-1 if n is None else n for n in shape])

    replies: list[tuple[list[int], bytes | None]] = []
    reply = _Reply(lambda shapes, count, error: replies.append((shapes[:count], error)))
    library.portable_infer_shapes(node.type.encode(), (ctypes.c_int64 * len(words))(*words), reply)
    ((shapes, error),) = replies
    if error is not None:  # TensorFlow's own shape functions raise this class too.
        raise ValueError(f"{node.type}: {error.decode(errors='replace')}")
    answer = iter(shapes)
    for output in node.outputs:
        if (rank := next(answer)) >= 0:
            sizes = [next(answer) for _ in range(rank)]
            output.set_shape([None if size < 0 else size for size in sizes])
