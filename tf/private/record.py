"""Writes the build record of an op library.

    record.py LIBRARY NEEDS RUNTIME OUTPUT ABI PACKAGE

The record holds the names of the library's ops, and what it NEEDS of TensorFlow. The
names come from loading the library, which also turns a faulty registration into a build error.
That goes through the C API in RUNTIME, which starts several times faster than `import tensorflow`.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RECORD_FORMAT = 1


class Buffer(ctypes.Structure):
    """TF_Buffer."""

    _fields_ = [("data", ctypes.c_void_p), ("length", ctypes.c_size_t), ("free", ctypes.c_void_p)]


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, position


def leading_fields(message: bytes) -> Iterator[bytes]:
    """Yields the values of field 1, which a serialised protocol buffer starts with."""
    position = 0
    while message[position : position + 1] == b"\x0a":
        length, start = read_varint(message, position + 1)
        position = start + length
        yield message[start:position]


def op_names(buffer: Buffer) -> list[str]:
    """Reads an OpList or a KernelList: each entry of either starts with an op's name."""
    entries = leading_fields(ctypes.string_at(buffer.data, buffer.length) if buffer.length else b"")
    return [next(leading_fields(entry)).decode() for entry in entries]


def open_runtime(path: str) -> ctypes.CDLL:
    tf = ctypes.CDLL(os.path.realpath(path))
    pointer = ctypes.c_void_p
    signatures: list[tuple[Any, Any, list[Any]]] = [
        (tf.TF_NewStatus, pointer, []),
        (tf.TF_Message, ctypes.c_char_p, [pointer]),
        (tf.TF_LoadLibrary, pointer, [ctypes.c_char_p, pointer]),
        (tf.TF_GetOpList, Buffer, [pointer]),
        (tf.TF_GetAllOpList, ctypes.POINTER(Buffer), []),
        (tf.TF_GetAllRegisteredKernels, ctypes.POINTER(Buffer), [pointer]),
    ]
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return tf


def registered_ops(library: str, runtime: str) -> list[str]:
    tf = open_runtime(runtime)
    status = tf.TF_NewStatus()
    built_in = set(op_names(tf.TF_GetAllOpList().contents))
    kernels_before = Counter(op_names(tf.TF_GetAllRegisteredKernels(status).contents))

    handle = tf.TF_LoadLibrary(os.fsencode(os.path.abspath(library)), status)
    if not handle:
        sys.exit(f"error: TensorFlow cannot load {library}:\n{tf.TF_Message(status).decode()}")
    ops = sorted(op_names(tf.TF_GetOpList(handle)))

    # TensorFlow drops a second definition of an op silently, but keeps its kernels.
    new_kernels = Counter(op_names(tf.TF_GetAllRegisteredKernels(status).contents)) - kernels_before
    if taken := sorted(built_in & set(new_kernels)):
        sys.exit(
            f"error: {library} registers {', '.join(taken)}, which TensorFlow already defines. "
            "Rename the op in PORTABLE_OP, or in REGISTER_OP and REGISTER_KERNEL_BUILDER."
        )
    if not ops:
        sys.exit(
            f"error: {library} defines no op. List the file that calls REGISTER_OP or PORTABLE_OP "
            "in srcs, and give the op a name that TensorFlow does not use."
        )
    # Either alone can be meant, as another library may hold the other half.
    undefined, bare = sorted(set(new_kernels) - set(ops)), sorted(set(ops) - set(new_kernels))
    if undefined and bare:
        sys.exit(
            f"error: {library} has no kernel for {', '.join(bare)}, and has one for "
            f"{', '.join(undefined)}, which it does not define. Use the same name in REGISTER_OP "
            "and in REGISTER_KERNEL_BUILDER."
        )
    return ops


def restart_with_sanitizer(library: str) -> None:
    """A library that is built with AddressSanitizer needs that loaded before anything else."""
    if (
        "libasan" in os.environ.get("LD_PRELOAD", "")
        or b"libasan.so" not in Path(library).read_bytes()
    ):
        return
    linked = subprocess.run(["ldd", library], capture_output=True, text=True).stdout
    runtimes = re.findall(r"lib(?:asan|stdc\+\+)\S* => (/\S+)", linked)
    if "libasan" in (preload := " ".join(runtimes)):
        variables = {"LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0"}
        os.execve(sys.executable, sys.orig_argv, {**os.environ, **variables})


def main(library: str, needs: str, runtime: str, output: str, abi: str, package: str) -> None:
    restart_with_sanitizer(library)
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # Or it announces itself in every build.
    record = {
        "format": RECORD_FORMAT,
        "abi": abi,
        "tensorflow": json.loads(Path(needs).read_text()),
        "ops": registered_ops(library, runtime),
        **({"package": package} if package else {}),
    }
    Path(output).write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
