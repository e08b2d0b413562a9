"""Answers one question in the Python that has TensorFlow: host.py QUESTION ANSWER, both JSON files.

It needs only the standard library and TensorFlow. Only `load` and `imports` run others' code.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import json
import os
import resource
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any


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


def _provider(symbol: str, scopes: list[ctypes.CDLL]) -> str | None:
    for scope in scopes:
        try:
            address = ctypes.cast(scope[symbol], ctypes.c_void_p)
        except (AttributeError, ValueError):
            continue
        info = _SymbolInfo()
        # dladdr searches a large library slowly, and only CUDA's providers matter.
        if symbol.lstrip("_").startswith("cuda") and scopes[0].dladdr(address, ctypes.byref(info)):
            return os.fsdecode(info.file)
        return "found"
    return None


def _links(needed: list[str], symbols: list[str]) -> dict[str, Any]:
    loaded = {name: library for name in needed if (library := _already_loaded(name))}
    scopes = [ctypes.CDLL(None), *loaded.values()]
    return {
        "loaded": {name: _path_of(library) for name, library in loaded.items()},
        "providers": {symbol: _provider(symbol, scopes) for symbol in symbols},
        "global": [each for each in symbols if "cuda" in each and _provider(each, scopes[:1])],
    }


def _choice(loader_file: str, package: str, libraries: list[str]) -> dict[str, str]:
    """Asks the real loader which of a package's builds it would open."""
    spec = importlib.util.spec_from_file_location(f"{package}.python.ops._op_loader", loader_file)
    assert spec and spec.loader
    loader = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loader)
    cause = "bad_record"
    try:
        builds = [loader._read_record(Path(library), package) for library in libraries]
        cause = "tensorflow_version"
        return {"library": str(loader._choose(builds).library)}
    except ImportError as error:
        is_string_abi = "CXX11_ABI=0" in str(error) and "CXX11_ABI=1" in str(error)
        cause = "cxx_library" if "the C++ library" in str(error) else cause
        return {"cause": "string_abi" if is_string_abi else cause, "error": str(error)}
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        return {"cause": "bad_record", "error": f"Its record is damaged ({error}).\nRebuild it."}


def _installed_ops() -> Iterator[tuple[str, str, str]]:
    """Of the packages that were made with tfop."""
    for folder in filter(Path.is_dir, map(Path, sys.path)):
        patterns = ("*/" * depth + "python/ops/**/_*_ops.json" for depth in (1, 2, 3))
        for record in (path for pattern in patterns for path in folder.glob(pattern)):
            package = str(record.relative_to(folder)).partition("/python/ops/")[0]
            if "-" in package:  # As in Bazel's links, which Python cannot import.
                continue
            try:
                ops = list(json.loads(record.read_text())["ops"])
            except (OSError, ValueError, KeyError, TypeError):
                continue
            yield from ((str(op), package.rpartition("/")[2], record.name) for op in ops)


def _registered(ops: Any) -> list[str]:
    from tensorflow.python.framework import op_def_registry

    return sorted(op for op in ops if op_def_registry.get(op) is not None)


def describe(tf: Any, libraries: list[Any], builds: list[Any], ops: list[str]) -> dict[str, Any]:
    return {
        "folder": os.path.realpath(tf.sysconfig.get_lib()),
        "string_abi": int(tf.sysconfig.CXX11_ABI_FLAG),
        "uses_libcxx": "-stdlib=libc++" in tf.sysconfig.get_compile_flags(),
        "is_monolithic": not _already_loaded("libtensorflow_framework.so.2"),
        "libc": _links(["libc.so.6"], [])["loaded"].get("libc.so.6", sys.executable),
        "links": [_links(*each) for each in libraries],
        "choices": [_choice(*each) for each in builds],
        "taken_ops": _registered(ops),
        "installed_ops": sorted(set(_installed_ops())),
    }


def _kernels() -> Counter[str]:
    import tensorflow as tf
    from tensorflow.python.framework import kernels

    def described(kernel: Any) -> dict[str, Any]:
        constraints = {
            each.name: [tf.as_dtype(dtype).name for dtype in each.allowed_values.list.type]
            for each in kernel.constraint
        }
        fields = {"op": kernel.op, "device": kernel.device_type, "constraints": constraints}
        return fields | {"label": kernel.label, "priority": kernel.priority}

    return Counter(json.dumps(described(k)) for k in kernels.get_all_registered_kernels().kernel)


def _overlap(first: dict[str, Any], second: dict[str, Any]) -> bool:
    ours, theirs = first["constraints"], second["constraints"]
    return all(first[key] == second[key] for key in ("op", "device", "label", "priority")) and all(
        set(ours[attr]) & set(theirs[attr]) for attr in ours.keys() & theirs.keys()
    )


def _allowed(tf: Any, op: str) -> dict[str, list[str]]:
    """A kernel with no constraint of its own takes the dtypes that the op allows."""
    from tensorflow.python.framework import op_def_registry

    return {
        attr.name: [tf.as_dtype(dtype).name for dtype in attr.allowed_values.list.type]
        for attr in getattr(op_def_registry.get(op), "attr", [])
        if attr.allowed_values.list.type
    }


def _thread_pool(library: str) -> dict[str, str] | None:
    """A portable op says which it has chosen. One from an older tfop cannot."""
    if not (ask := getattr(ctypes.CDLL(library), "portable_thread_pool", None)):
        return None
    ask.restype, reason = ctypes.c_char_p, ctypes.c_char_p()
    pool = ask(ctypes.byref(reason)).decode()
    return {"pool": pool, "reason": (reason.value or b"").decode()}


def load(tf: Any, library: str) -> dict[str, Any]:
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.client import pywrap_tf_session as c_api

    def all_ops() -> set[str]:
        listed = op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))
        return {op.name for op in listed.op}

    ops_before, before = all_ops(), _kernels()
    try:
        tf.load_library(library)
    except Exception as error:
        return {"error": getattr(error, "message", str(error))}
    added = [json.loads(each) for each in sorted(_kernels() - before)]
    foreign = [kernel for kernel in added if kernel["op"] in ops_before]
    earlier = [json.loads(each) for each in before] if foreign else []
    return {
        "ops": sorted(all_ops() - ops_before),
        "kernels": [k | {"constraints": k["constraints"] or _allowed(tf, k["op"])} for k in added],
        "threads": _thread_pool(library),
        "clashes": sorted({new["op"] for new in foreign if any(_overlap(new, k) for k in earlier)}),
    }


def saved_model(tf: Any, file: str) -> dict[str, Any]:
    from google.protobuf import message, text_format
    from tensorflow.core.protobuf import saved_model_pb2

    model = saved_model_pb2.SavedModel()
    try:
        if file.endswith(".pbtxt"):
            text_format.Parse(Path(file).read_text(), model)
        else:
            model.ParseFromString(Path(file).read_bytes())
    except (message.Error, text_format.Error, UnicodeDecodeError) as error:
        return {"error": str(error)}
    if not model.meta_graphs:
        return {"error": "it has no graph"}
    ops: set[str] = set()
    for graph in (each.graph_def for each in model.meta_graphs):
        functions = graph.library.function
        nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
        ops |= {node.op for node in nodes} - {function.signature.name for function in functions}
    missing = sorted(ops.difference(_registered(ops)))
    return {"unregistered": missing, "installed_ops": sorted(set(_installed_ops()))}


def answer(question: str, imports: list[str], arguments: dict[str, Any]) -> dict[str, Any]:
    del sys.path[0]  # This file's folder.
    module = "tensorflow"
    try:
        tf = importlib.import_module(module)
        sys.path += [os.getcwd()] if imports else []
        for module in imports:
            importlib.import_module(module)
    except Exception as error:
        return {"cannot_import": module, "error": f"{type(error).__name__}: {error}"}
    questions: dict[str, Any] = {"describe": describe, "load": load, "saved_model": saved_model}
    return {"version": tf.__version__, **questions[question](tf, **arguments)}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    result = answer(**json.loads(Path(sys.argv[1]).read_text()))
    Path(sys.argv[2]).write_text(json.dumps(result))
    os._exit(0)  # A library's destructors could hang.
