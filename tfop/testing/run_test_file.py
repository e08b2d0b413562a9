"""run_test_file.py TEST [ARGUMENT...] runs a test file, and fails if that finds no test.

Bazel runs a copy named X_test_main.py, which takes the X_test.py beside it.
"""

from __future__ import annotations

import ast
import os
import runpy
import sys
import unittest
from pathlib import Path
from typing import Any


def _checks_by_itself(test: Path) -> bool:
    """A plain script does, which defines no tests but asserts something."""
    nodes = list(ast.walk(ast.parse(test.read_bytes())))
    defined = (node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef))
    if any("test" in name.lower() for name in defined):
        return False
    calls = (ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))
    has_assert = any(isinstance(node, ast.Assert) for node in nodes)
    return has_assert or any("assert" in call or "check_op" in call for call in calls)


def _watch_tests() -> set[object]:
    found: set[object] = set()
    run = unittest.TestCase.run

    def counted_run(case: unittest.TestCase, *args: Any, **kwargs: Any) -> Any:
        if not case.id().endswith(".test_session"):  # tf.test.TestCase has this helper.
            found.add(case.id())
        return run(case, *args, **kwargs)

    def watch_pytest(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.putenv" and arguments[0] == b"PYTEST_CURRENT_TEST":
            found.add(arguments[1])

    unittest.TestCase.run = counted_run  # type: ignore[assignment, method-assign]
    sys.addaudithook(watch_pytest)
    return found


def main(test: Path, arguments: list[str]) -> None:
    found = _watch_tests()
    sys.argv = [str(test), *arguments]
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = str(test.resolve().parent)
    if os.environ.get("TFOP_SIMULATED_GPU"):
        from tfop.testing import simulated_gpu

        simulated_gpu.place_ops()
        simulated_gpu.show_failures_at_once()
    try:
        runpy.run_path(str(test), run_name="__main__")
    except SystemExit as end:
        if end.code and (found or end.code != 5):  # unittest and pytest say 5 for "no test".
            raise
    is_one_shard = "TEST_TOTAL_SHARDS" in os.environ
    if not (found or is_one_shard or _checks_by_itself(test)):
        sys.exit(
            f"error: {test.name} ran no test. Start each test method's name with `test`, and end "
            'the file with:\n\nif __name__ == "__main__":\n    tf.test.main()'
        )


if __name__ == "__main__":
    if __file__.endswith("_test_main.py"):
        main(Path(__file__.removesuffix("_main.py") + ".py"), sys.argv[1:])
    else:
        main(Path(sys.argv[1]), sys.argv[2:])
