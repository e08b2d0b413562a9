"""Writes the build record of an op library.

    record.py LIBRARY NEEDS RUNTIME OUTPUT ABI PACKAGE
    record.py RUNTIME OUTPUT      lists the names of TensorFlow's own ops instead

The record holds the names of the library's ops, and what it NEEDS of TensorFlow. The
names come from loading the library, which also turns a faulty registration into a build error.
That goes through the C API in RUNTIME, which starts several times faster than `import tensorflow`.

ABI is native, portable or plain. A plain library is a native one that custom_op did not build, so
it may hold only kernels, for any op. If it registers nothing, it gets no record.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import struct
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))

from tf.private import sanitizers

RECORD_FORMAT = 1
# TensorFlow keeps no list of devices, as a plugin can add any. Most vendors' end in PU, as NPU.
DEVICES = r"(XLA_)?[A-Z]PU|XLA_[A-Z]PU_JIT|DEFAULT|TPU_SYSTEM|TPU_REPLICATED_CORE|DML|MLU|MUSA"
XLA_DEVICES = r"XLA_[A-Z]PU_JIT"
OTHER_XLA_DEVICE_LABEL = "tfop_other_xla_device"  # xla_registration.h sets it.
FAT_BINARY_START = struct.pack("<IHH", 0xBA55ED50, 1, 16)
FAT_BINARY_ENTRY = struct.Struct("<H2xIQ12xI8xQ")
FAT_BINARY_KINDS = {1: "compute", 2: "sm"}  # These are PTX and machine code.
ELSEWHERE_HEADER = '"tfop_defined_elsewhere.h"'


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


def fields(message: bytes) -> dict[int, list[bytes]]:
    """The strings and messages in a serialised protocol buffer, by their field numbers."""
    found: dict[int, list[bytes]] = defaultdict(list)
    position = 0
    while position < len(message):
        tag, position = read_varint(message, position)
        # The messages that are read here have only varints besides.
        value, position = read_varint(message, position)
        if tag & 7 == 2:
            found[tag >> 3].append(message[position : position + value])
            position += value
    return found


def text(message: bytes, number: int = 1) -> str:
    """Field 1 is the name, in each message that has one."""
    return b"".join(fields(message)[number]).decode(errors="replace")


def entries(buffer: Buffer) -> list[bytes]:
    """Reads an OpList or a KernelList."""
    return fields(ctypes.string_at(buffer.data, buffer.length) if buffer.length else b"")[1]


class Op(NamedTuple):
    arguments: list[str]
    attrs: dict[str, str]  # It maps each name to a type.

    @classmethod
    def read(cls, op_def: bytes) -> Op:
        parts = fields(op_def)
        attrs = {text(attr): text(attr, 2) for attr in parts[4]}
        return cls([text(argument) for argument in parts[2] + parts[3]], attrs)


class Kernel(NamedTuple):
    op: str
    device: str
    label: str
    host_memory: list[str]
    constraints: dict[str, bool]  # It says of each attribute whether types are listed.

    @classmethod
    def read(cls, kernel_def: bytes) -> Kernel:
        parts = fields(kernel_def)
        host_memory = [name.decode(errors="replace") for name in parts[4]]
        constraints = {text(each): allows_types(each) for each in parts[3]}
        op, device, label = (text(kernel_def, number) for number in (1, 2, 5))
        return cls(op, device, label, host_memory, constraints)


def allows_types(constraint: bytes) -> bool:
    """Looks at `allowed_values.list.type`."""
    lists = (each for values in fields(constraint)[2] for each in fields(values)[1])
    return any(fields(each)[6] for each in lists)


class Registered(NamedTuple):
    """What a library added to TensorFlow, and the OpDefs that were there before."""

    ops: dict[str, bytes]
    kernels: list[Kernel]
    built_in: dict[str, bytes]


def open_runtime(path: str) -> ctypes.CDLL:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # oneDNN would announce itself in every build.
    path = os.path.realpath(path)
    # ctypes would bind all of TensorFlow's functions at once, which is two fifths of the load.
    ctypes.CDLL(None).dlopen(os.fsencode(path), os.RTLD_LAZY)
    tf = ctypes.CDLL(path)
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


def built_in_ops(tf: ctypes.CDLL) -> dict[str, bytes]:
    return {text(op): op for op in entries(tf.TF_GetAllOpList().contents)}


def load(library: str | Path, runtime: str, name: str) -> Registered:
    tf = open_runtime(runtime)
    status = tf.TF_NewStatus()
    built_in = built_in_ops(tf)
    kernels_before = Counter(entries(tf.TF_GetAllRegisteredKernels(status).contents))

    handle = tf.TF_LoadLibrary(os.fsencode(os.path.abspath(library)), status)
    if not handle:
        sys.exit(f"error: TensorFlow cannot load {name}:\n{tf.TF_Message(status).decode()}")
    ops = {text(op): op for op in entries(tf.TF_GetOpList(handle))}
    kernels = Counter(entries(tf.TF_GetAllRegisteredKernels(status).contents)) - kernels_before
    return Registered(ops, [*map(Kernel.read, kernels)], built_in)


def defined_elsewhere(library: Path, kind: str) -> set[str]:
    """Reads the notes that the macros of defined_elsewhere.h leave."""
    note = rb"tfop: %b defined elsewhere: ([ -~]+)\0" % kind.encode()
    return {name.decode() for name in re.findall(note, library.read_bytes())}


def faults_as_a_custom_op(registered: Registered) -> Iterator[str]:
    # TensorFlow drops a second definition of an op silently, but keeps its kernels.
    # A kernel with a label runs only where a graph asks for that label.
    unlabelled = {each.op for each in registered.kernels if not each.label}
    if taken := sorted(registered.built_in.keys() & unlabelled):
        yield (
            f"registers {', '.join(taken)}, which TensorFlow already defines. "
            "Rename the op in PORTABLE_OP, or in REGISTER_OP and REGISTER_KERNEL_BUILDER."
        )
    elif not registered.ops:
        named = ", ".join(sorted({kernel.op for kernel in registered.kernels}))
        but = f", but has a kernel for {named}" if named else ""
        yield (
            f"defines no op{but}. List the file that calls REGISTER_OP or PORTABLE_OP in srcs, "
            "and give the op a name that TensorFlow does not use."
        )


def undefined_op_faults(registered: Registered, elsewhere: set[str]) -> Iterator[str]:
    """Such a kernel never runs. If it is XLA's, TensorFlow aborts at the process's first op."""
    with_kernels = {kernel.op for kernel in registered.kernels}
    # An op with no kernel can be meant, so it is named only as the likely spelling.
    bare = ", ".join(sorted(registered.ops.keys() - with_kernels))
    has = f"has no kernel for {bare}, and has one" if bare else "has a kernel"
    for op in with_kernels - {*registered.ops, *registered.built_in, *elsewhere}:
        yield (
            f"{has} for {op}, which it does not define. Use the same name in REGISTER_OP and "
            "where the kernel is registered. If another library defines the op, include "
            f'{ELSEWHERE_HEADER} and add TFOP_OP_DEFINED_ELSEWHERE("{op}");'
        )


def device_faults(kernel: Kernel, elsewhere: set[str]) -> Iterator[str]:
    if kernel.label == OTHER_XLA_DEVICE_LABEL:
        known, kind, examples = XLA_DEVICES, "XLA device", "DEVICE_CPU_XLA_JIT"
    else:
        known, kind, examples = DEVICES, "device", "DEVICE_CPU or DEVICE_GPU"
    if not re.fullmatch(known, kernel.device) and kernel.device not in elsewhere:
        yield (
            f'has a kernel for {kernel.op} on "{kernel.device}", which is no known {kind}. Use '
            f"a constant such as {examples}. If a plugin adds the device, include "
            f'{ELSEWHERE_HEADER} and add TFOP_DEVICE_DEFINED_ELSEWHERE("{kernel.device}");'
        )


def signature_faults(kernel: Kernel, op: Op) -> Iterator[str]:
    has = f"has a kernel for {kernel.op} with"
    for name in set(kernel.host_memory) - set(op.arguments):
        yield (
            f'{has} HostMemory("{name}"), but the op has no such input or output. '
            f"Remove it, or name one that the op has: {', '.join(op.arguments) or 'none'}."
        )
    type_attrs = [name for name, kind in op.attrs.items() if kind in ("type", "list(type)")]
    for name, is_on_types in kernel.constraints.items():
        fitting = type_attrs if is_on_types else list(op.attrs)
        # A node may have attributes of its own, which start with an underscore.
        if name not in fitting and not name.startswith("_"):
            kind = "type attribute" if is_on_types else "attribute"
            yield (
                f'{has} a constraint on "{name}", but the op has no such {kind}. '
                f"Remove it, or name one that the op has: {', '.join(fitting) or 'none'}."
            )


def faults(library: Path, registered: Registered, abi: str) -> Iterator[str]:
    if abi != "plain":
        yield from faults_as_a_custom_op(registered)
    if registered.ops:  # Kernels alone can only be for another library's ops.
        yield from undefined_op_faults(registered, defined_elsewhere(library, "op"))
    devices = defined_elsewhere(library, "device")
    definitions = (registered.built_in if abi == "plain" else {}) | registered.ops
    for kernel in registered.kernels:
        yield from device_faults(kernel, devices)
        if kernel.op in definitions:
            yield from signature_faults(kernel, Op.read(definitions[kernel.op]))


def check(library: Path, registered: Registered, abi: str, name: str) -> None:
    if found := sorted(set(faults(library, registered, abi))):
        sys.exit("\n".join(f"error: {name} {fault}" for fault in found))


def architectures_in(library: Path) -> list[str]:
    """Lists the GPUs that it has kernels for, from the headers of nvcc's containers."""
    found, content = set(), library.read_bytes()
    for container in re.finditer(re.escape(FAT_BINARY_START), content):
        at = container.end() + 8
        end = at + struct.unpack_from("<Q", content, container.end())[0]
        while at + FAT_BINARY_ENTRY.size <= end <= len(content):
            kind, header_bytes, code_bytes, number, flags = FAT_BINARY_ENTRY.unpack_from(
                content, at
            )
            variant = "a" if flags >> 20 & 1 else "f" if flags >> 21 & 1 else ""
            if kind in FAT_BINARY_KINDS:
                found.add((number, f"{FAT_BINARY_KINDS[kind]}_{number}{variant}"))
            at += max(header_bytes + code_bytes, FAT_BINARY_ENTRY.size)
    return [name for _, name in sorted(found)]


def write(
    library: Path, registered: Registered, needs: Path, output: Path, abi: str, package: str
) -> None:
    architectures = architectures_in(library)
    record = {
        "format": RECORD_FORMAT,
        "abi": "native" if abi == "plain" else abi,
        "tensorflow": json.loads(needs.read_text()),
        "ops": sorted(registered.ops),
        **({"architectures": architectures} if architectures else {}),
        **({"package": package} if package else {}),
    }
    output.write_text(json.dumps(record, indent=2) + "\n")


def list_built_in_ops(runtime: str, output: str) -> None:
    Path(output).write_text("\n".join(sorted(built_in_ops(open_runtime(runtime)))))


def main(library: str, needs: str, runtime: str, output: str, abi: str, package: str) -> None:
    sanitizers.restart_for(Path(library))
    registered = load(Path(library), runtime, library)
    check(Path(library), registered, abi, library)
    if registered.ops or registered.kernels:
        write(Path(library), registered, Path(needs), Path(output), abi, package)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        list_built_in_ops(*sys.argv[1:])
    else:
        main(*sys.argv[1:])
