"""Finds the library's tests of its ops."""

from __future__ import annotations

import re
from pathlib import Path

from tfop.port.library import is_test
from tfop.port.python.modules import Modules

_FEW = 12


def _calls_any(ops: list[str]) -> re.Pattern[bytes]:
    """TensorFlow names the function of Acme>MyOp acme_my_op, and a library often my_op."""
    names = (
        "_?".join(re.findall(r"[a-z0-9]", op.lower()))
        for op in (*ops, *(x.partition(">")[2] or x for x in ops))
    )
    return re.compile(rf"\b({'|'.join(names)})\(".encode())


def _is_a_test_file(modules: Modules, module: Path) -> bool:
    is_among_tests = not {"test", "tests"}.isdisjoint(module.parts[:-1])
    has_tests = re.search(rb"TestCase\)|(?m:^def test)", modules.text(module))
    if b"argparse" in modules.text(module) and not has_tests:  # It tests a model, on some data.
        return False
    return module.name != "conftest.py" and bool(is_test(module) or (is_among_tests and has_tests))


def op_tests(
    modules: Modules, loading: set[Path], libraries: list[Path], ops: list[str]
) -> list[Path]:
    """A large library's other tests could take hours, so it takes those nearest to the ops.

    `loading` holds the modules that load one of the `libraries`.
    """
    files = [each for each in modules.files if _is_a_test_file(modules, each)]
    helpers = set().union(*map(modules.imported_by, modules.files))
    files = [each for each in files if each not in helpers or b"def test" in modules.text(each)]
    reaching = [each for each in files if modules.closure([each]) & loading]
    names = [each.name.encode() for each in libraries]
    calls, texts = _calls_any(ops), {each: modules.text(each) for each in modules.files}
    wrappers = {
        x for x, text in texts.items() if calls.search(text) or any(n in text for n in names)
    }
    near = [
        test
        for test in reaching
        if wrappers & {test, *modules.imported_by(test)}
        or any(each.stem in test.stem for each in wrappers | loading if each.stem != "__init__")
    ]
    return near if near and len(reaching) > _FEW else reaching
