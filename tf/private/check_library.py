"""Checks a library that has just been linked. If it is sound, copies it and writes its record.

    check_library.py ABI LINKED STUB TENSORFLOW NEEDS LIBRARY RECORD [MODULE TYPES] PACKAGE

For a native library, TENSORFLOW is the library with the C API, which loads it. A portable one is
loaded with the STUB alone, in a hundredth of the time, and TENSORFLOW lists the built-in ops.
MODULE and TYPES get its Python functions and their type stub.

This runs in the user's environment, so it uses only the standard library.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))

from tf.private import record, sanitizers
from tf.private.linkage import Linkage, readable, searching


def _refuse_undefined(name: str, symbols: list[str], what: str, fix: str) -> None:
    if any(re.match("__(a|t|ub)san_", symbol) for symbol in symbols):
        sys.exit(
            f"error: {name} is compiled with a sanitizer, but not linked to its runtime. Give the "
            "linker the same -fsanitize flag and, for clang, -shared-libsan."
        )
    if symbols:
        listed = "".join(f"  {symbol}\n" for symbol in readable(symbols))
        sys.exit(
            f"error: {name} has an undefined reference to what {what}:\n{listed}"
            f"If it is your own, add its source to srcs, or its library to deps. {fix}"
        )


def _check_portable_linkage(linked: Path, stub: Path, name: str) -> None:
    linkage = Linkage(linked, stub)
    _refuse_undefined(
        name,
        linkage.undefined,
        "a portable op cannot have",
        'If it is TensorFlow\'s, do without it, or set abi = "native" in custom_op. A portable '
        "op may use only what portable/tf/symbols.txt lists.",
    )
    found = [path for key, path in linkage.libraries.items() if key.startswith("libtensorflow")]
    is_stub = [(linked.parent / path).resolve() for path in found] == [stub.resolve()]
    if not is_stub or "no version information" in linkage.report:
        sys.exit(
            f"error: {name} links TensorFlow's own library, which would tie it to one version. "
            'Remove that from deps and linkopts, or set abi = "native" in custom_op.\n'
            + linkage.report
        )


def _load_with_the_stub(linked: Path, stub: Path) -> subprocess.CompletedProcess[bytes]:
    if sys.platform != "linux":
        code = "import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:]))"
        command = [sys.executable, "-ISc", code, str(stub.absolute()), str(linked.absolute())]
        return subprocess.run(command, capture_output=True)
    variables = sanitizers.variables_for([linked]) | searching(stub, linked)
    # The path is relative, as a space would split the list.
    variables["LD_PRELOAD"] = f"{variables.get('LD_PRELOAD', '')} ./{linked.name}"
    return subprocess.run(
        ["true"], cwd=linked.parent, env={**os.environ, **variables}, capture_output=True
    )


def _registered_with_the_stub(
    linked: Path, stub: Path, built_in: Path, name: str
) -> record.Registered:
    done = _load_with_the_stub(linked, stub)
    if done.returncode != 0:
        sys.exit(
            f"error: {name} does not load. Look at the constructors of its global variables.\n"
            + done.stderr.decode(errors="replace")
        )
    calls = re.findall("\0tfop (\\w+)\0([^\0]*)\0", done.stdout.decode(errors="replace"))
    ops: dict[str, bytes] = {}
    for (kind, text), (next_kind, _) in pairwise([*calls, ("op", "")]):
        if kind == "op":
            op, ops[text] = text, b""
        elif kind == "attr" and next_kind == "op":
            # Where the declaration is faulty, the adapter gives its message in place of a kernel.
            sys.exit(f"error: {name} cannot register {op}. {text}")
    kernels = [record.Kernel(op, "CPU", label="", host_memory=[], constraints={}) for op in ops]
    return record.Registered(ops, kernels, dict.fromkeys(built_in.read_text().split(), b""))


def _function_texts(linked: Path, stub: Path, name: str) -> list[str]:
    """Returns the module of a portable library's functions, and its type stub."""
    script = Path(__file__).with_name("function_module.py")
    variables = sanitizers.variables_for([linked]) if sys.platform == "linux" else {}
    done = subprocess.run(
        [sys.executable, "-ISB", script, stub.absolute(), linked.absolute(), name],
        env={**os.environ, **variables, **searching(stub, linked)},
        cwd=linked.parent,
        capture_output=True,
    )
    if done.returncode != 0:
        sys.exit(f"error: {done.stderr.decode(errors='replace').strip()}")
    texts: list[str] = json.loads(done.stdout.rpartition(b"\0")[2])
    return texts


def _check_native_linkage(linked: Path, stub: Path, runtime: Path, name: str) -> None:
    """Says what the linker would have, had it read TensorFlow's library and not the stub."""
    if runtime.name in Linkage(linked).libraries:
        return  # It has read both.
    undefined = Linkage(linked, stub).undefined
    record.open_runtime(str(runtime))
    framework = ctypes.CDLL(stub.name, mode=os.RTLD_NOLOAD)
    _refuse_undefined(
        name,
        [symbol for symbol in undefined if not hasattr(framework, symbol)],
        "no library defines",
        "If it is TensorFlow's, that declares it but does not export it: use another function.",
    )


def main(abi: str, paths: list[str], package: str) -> None:
    linked, stub, tensorflow, needs, library, output, *functions = map(Path, paths)
    name = library.name
    if abi == "portable":
        if sys.platform == "linux":  # Other linkers refuse an undefined symbol themselves.
            _check_portable_linkage(linked, stub, name)
        registered = _registered_with_the_stub(linked, stub, tensorflow, name)
    else:
        sanitizers.restart_for(linked)
        if stub.name.encode() in linked.read_bytes():  # A monolithic TensorFlow has none.
            _check_native_linkage(linked, stub, tensorflow, name)
        registered = record.load(linked, str(tensorflow), name)
    record.check(linked, registered, abi, name)
    if functions:
        texts = _function_texts(linked, stub, name[1:].removesuffix("_ops.so"))
        for path, text in zip(functions, texts, strict=True):
            path.write_bytes(text.encode())
    shutil.copy(linked, library)
    record.write(library, registered, needs, output, abi, package)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:-1], sys.argv[-1])
    os._exit(0)  # TensorFlow takes a tenth of a second to end.
