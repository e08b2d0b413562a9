"""Runs in the Python that doctor examines, and answers the questions of target_python.py.

It needs only the standard library, and TensorFlow or h5py. Each public function is a question.
TensorFlow is imported once. A question that could crash is answered in a fork, which costs far
less than another import, and also keeps one library's ops from meeting another's.
"""

from __future__ import annotations

import ctypes
import gc
import importlib
import itertools
import json
import multiprocessing
import os
import re
import resource
import runpy
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

SECONDS_TO_ANSWER = 90
# Python parses about a megabyte of a text graph in a second, but need not see the weights.
_MAX_TEXT_BYTES = 32 << 20
_WEIGHTS = re.compile(rb'\s*(tensor_content: ".*"|\w+_val: [-+.\w]+)\s*')


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str | None = None  # The question raised an exception with this text.
    exit_status: int | None = None  # The process ended before it could answer.
    timed_out: bool = False


@dataclass(frozen=True)
class TensorFlow:
    version: str
    folder: str
    string_abi: int
    compile_flags: list[str]
    is_monolithic: bool
    libc: str
    built_in_ops: list[str]
    registered_ops: list[str]  # These include the ops of the modules that --import names.

    @property
    def uses_libcxx(self) -> bool:
        return "-stdlib=libc++" in self.compile_flags


@dataclass(frozen=True)
class Bindings:
    """What a process with TensorFlow already has of the things that a library needs."""

    loaded: dict[str, str]  # The path of each needed library that is loaded, by its name.
    unbound: list[str]  # Neither those libraries nor the global scope define these symbols.
    cuda_providers: dict[str, str]  # The file that defines each of CUDA's functions.
    global_cuda: list[str]  # These are in the global scope, which wins over any link order.


@dataclass(frozen=True)
class Kernel:
    op: str
    device: str
    constraints: dict[str, list[str]]  # The dtypes that it takes, by attribute.
    label: str
    priority: int


@dataclass(frozen=True)
class ThreadPool:
    pool: str
    reason: str


@dataclass(frozen=True)
class Loaded:
    """What a library added to TensorFlow."""

    ops: list[str]
    kernels: list[Kernel]
    clashes: list[str]  # These ops already had a kernel for the same device and dtypes.
    threads: ThreadPool | None
    variable_error: str  # A portable op has this to say about a misspelt environment variable.


def search_path() -> list[str]:
    return sys.path


def import_tensorflow(loader: str) -> list[str]:
    """Returns TensorFlow's own ops. The loader's error names the package that is at fault."""
    runpy.run_path(loader)["import_tensorflow"]()
    return sorted(_ops())


def import_module(name: str, more_folders: list[str]) -> None:
    sys.path += more_folders
    try:
        importlib.import_module(name)
    except Exception as error:
        raise ImportError(f"{type(error).__name__}: {error}") from None


def describe(built_in_ops: list[str]) -> TensorFlow:
    import tensorflow as tf

    libc = _already_loaded("libc.so.6")
    return TensorFlow(
        version=tf.__version__,
        folder=os.path.realpath(tf.sysconfig.get_lib()),
        string_abi=int(tf.sysconfig.CXX11_ABI_FLAG),
        compile_flags=tf.sysconfig.get_compile_flags(),
        is_monolithic=not _already_loaded("libtensorflow_framework.so.2"),
        libc=_path_of(libc) if libc else sys.executable,
        built_in_ops=built_in_ops,
        registered_ops=sorted(_registered_at_first()[0]),
    )


class _SymbolInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3)]


def _already_loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, mode=os.RTLD_NOLOAD) if name and "/" not in name else None
    except OSError:
        return None


def _path_of(library: ctypes.CDLL) -> str:
    """The handle points to glibc's link_map, whose second field is the path."""
    field = library._handle + ctypes.sizeof(ctypes.c_void_p)
    return os.fsdecode(ctypes.c_char_p.from_address(field).value or b"")


def _address(symbol: str, scopes: list[ctypes.CDLL]) -> ctypes.c_void_p | None:
    for scope in scopes:
        try:
            return ctypes.cast(scope[symbol], ctypes.c_void_p)
        except (AttributeError, ValueError):
            continue
    return None


def bindings(needed: list[str], symbols: list[str]) -> Bindings:
    process, info = ctypes.CDLL(None), _SymbolInfo()
    loaded = {name: library for name in needed if (library := _already_loaded(name))}
    addresses = {symbol: _address(symbol, [process, *loaded.values()]) for symbol in symbols}
    # dladdr searches a large library slowly, and only CUDA's providers matter.
    cuda = [name for name in symbols if name.lstrip("_").startswith("cuda") and addresses[name]]
    return Bindings(
        loaded={name: _path_of(library) for name, library in loaded.items()},
        unbound=[name for name in symbols if addresses[name] is None],
        cuda_providers={
            name: os.fsdecode(info.file)
            for name in cuda
            if process.dladdr(addresses[name], ctypes.byref(info))
        },
        global_cuda=[name for name in cuda if _address(name, [process])],
    )


def _ops() -> set[str]:
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.client import pywrap_tf_session as c_api

    listed = op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))
    return {op.name for op in listed.op}


def _kernels() -> Counter[bytes]:
    """They stay serialised, as there are many thousands, and a library adds only a few."""
    from tensorflow.python.framework import kernels

    return Counter(each.SerializeToString() for each in kernels.get_all_registered_kernels().kernel)


@cache
def _registered_at_first() -> tuple[set[str], Counter[bytes]]:
    """`describe` calls this first, so each fork inherits the result."""
    return _ops(), _kernels()


def _dtypes(attributes: Any) -> dict[str, list[str]]:
    import tensorflow as tf

    return {
        each.name: [tf.as_dtype(dtype).name for dtype in each.allowed_values.list.type]
        for each in attributes
    }


def _kernel(definition: Any) -> Kernel:
    """A kernel with no constraint of its own takes the dtypes that its op allows."""
    from tensorflow.python.framework import op_def_registry

    attributes = getattr(op_def_registry.get(definition.op), "attr", [])
    allowed = {name: dtypes for name, dtypes in _dtypes(attributes).items() if dtypes}
    return Kernel(
        op=definition.op,
        device=definition.device_type,
        constraints=_dtypes(definition.constraint) or allowed,
        label=definition.label,
        priority=definition.priority,
    )


def _overlap(first: Any, second: Any) -> bool:
    """Whether two KernelDefs could serve the same call."""
    fields = ("op", "device_type", "label", "priority")
    if any(getattr(first, name) != getattr(second, name) for name in fields):
        return False
    ours, theirs = _dtypes(first.constraint), _dtypes(second.constraint)
    return all(set(ours[name]) & set(theirs[name]) for name in ours.keys() & theirs.keys())


def _text_from(library: str, function: str, *arguments: Any) -> str:
    """Calls a function of a portable library. Other libraries lack it, and give no text."""
    if not (call := getattr(ctypes.CDLL(library), function, None)):
        return ""
    call.restype = ctypes.c_char_p
    return str(call(*arguments).decode(errors="replace"))


def load(library: str) -> Loaded:
    import tensorflow as tf
    from tensorflow.core.framework.kernel_def_pb2 import KernelDef

    ops_before, kernels_before = _registered_at_first()
    tf.load_library(os.fsencode(library))  # TensorFlow refuses text that is not valid UTF-8.
    added = [KernelDef.FromString(each) for each in sorted(_kernels() - kernels_before)]
    for_older_ops = [each for each in added if each.op in ops_before]
    older = [KernelDef.FromString(each) for each in kernels_before] if for_older_ops else []
    clashes = {new.op for new in for_older_ops if any(_overlap(new, old) for old in older)}
    reason = ctypes.c_char_p()
    pool = _text_from(library, "portable_thread_pool", ctypes.byref(reason))
    return Loaded(
        ops=sorted(_ops() - ops_before),
        kernels=sorted(map(_kernel, added), key=repr),
        clashes=sorted(clashes),
        threads=ThreadPool(pool, (reason.value or b"").decode()) if pool else None,
        variable_error=_text_from(library, "portable_fault_in_variables"),
    )


def delegate_ops(library: str) -> list[str]:
    name_at = ctypes.CDLL(library).portable_lite_op_name
    name_at.restype = ctypes.c_char_p
    return [name.decode() for name in itertools.takewhile(bool, map(name_at, itertools.count()))]


def _text_without_weights(file: str) -> bytes | None:
    """Returns None for a binary file. It stops reading once the text is too large."""
    text = bytearray()
    with open(file, "rb") as lines:
        if re.search(rb"[\0-\x08\x0e-\x1f]", lines.read(4096)):
            return None
        lines.seek(0)
        for line in lines:
            if not _WEIGHTS.fullmatch(line):
                text += line
            if len(text) > _MAX_TEXT_BYTES:
                break
    return bytes(text).removeprefix(b"\xef\xbb\xbf")


def _nodes_of(model: Any) -> Counter[str]:
    """Takes a SavedModel, a MetaGraphDef or a GraphDef. Other bytes may parse as any of them."""
    ops: Counter[str] = Counter()
    for part in getattr(model, "meta_graphs", [model]):
        graph_def = getattr(part, "graph_def", part)
        functions = graph_def.library.function
        nodes = [*graph_def.node, *(node for each in functions for node in each.node_def)]
        names = {function.signature.name for function in functions}
        ops.update(node.op for node in nodes if node.op not in names)
    return ops if all(re.fullmatch(r"[\w>.-]+", op) for op in ops) else Counter()


def graph_nodes(file: str) -> dict[str, int] | None:
    """Counts the nodes of each op. Returns None if the graph is text, and too large to parse."""
    from google.protobuf import message, text_format
    from tensorflow.core.framework.graph_pb2 import GraphDef
    from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    text = _text_without_weights(file)
    if text and len(text) > _MAX_TEXT_BYTES:
        return None
    data = Path(file).read_bytes() if text is None else text
    kinds = [GraphDef, MetaGraphDef]
    kinds.insert(0 if Path(file).stem == "saved_model" else len(kinds), SavedModel)
    errors = []
    for kind in kinds:
        try:
            if text is None:
                model = kind.FromString(data)
            else:  # Another version may have fields that this one lacks.
                model = text_format.Parse(data.decode(), kind(), allow_unknown_field=True)
        except (message.Error, text_format.Error, ValueError, RecursionError) as error:
            errors.append(str(error)[:200])
            continue
        if nodes := _nodes_of(model):
            return dict(nodes)
    raise ValueError(errors[0] if errors else "it has no node")


Origin = Literal["tensorflow", "imported", "unknown"]


def origin_of(function: str) -> Origin:
    """Keras 2 stores a bare op by its function's name, which a loaded library exports too."""
    import tensorflow as tf
    from tensorflow.python.util.tf_export import get_symbol_from_name

    if hasattr(tf, function.partition(".")[0]):
        return "tensorflow"
    return "imported" if get_symbol_from_name(function) else "unknown"


def hdf5_configs(file: str) -> list[str]:
    h5py = importlib.import_module("h5py")
    with h5py.File(file, "r") as opened:
        found = [opened.attrs.get(name) for name in ("model_config", "training_config")]
    texts = [text.decode() if isinstance(text, bytes) else text for text in found]
    return [str(text) for text in texts if text] if texts[0] else []


def _reply(question: Callable[[], object]) -> Reply:
    try:
        return Reply(question())
    except Exception as error:
        return Reply(error=getattr(error, "message", str(error)))


def _reply_from_a_fork(question: Callable[[], object]) -> Reply:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    fork = context.Process(target=lambda: theirs.send(_reply(question)))
    fork.start()
    theirs.close()
    try:
        reply = ours.recv() if ours.poll(SECONDS_TO_ANSWER) else Reply(timed_out=True)
    except EOFError:
        reply = None
    fork.kill()  # A library's destructors could hang.
    fork.join()
    return reply or Reply(exit_status=fork.exitcode)


def _serve(connection: Connection) -> None:
    while True:
        name, arguments, in_a_fork = json.loads(connection.recv_bytes())
        question = partial(globals()[name], *arguments)
        reply = _reply_from_a_fork(question) if in_a_fork else _reply(question)
        connection.send_bytes(json.dumps(asdict(reply)).encode())


if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]  # The modules in this folder would hide installed ones.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.disable()  # Collecting would slow the import, and make each fork copy its memory.
    _serve(Connection(int(sys.argv[1])))
