"""The recipes of docs/how-to/lists-and-state.md."""

import pytest

from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES

PAGE = "docs/how-to/lists-and-state.md"


@pytest.mark.parametrize(
    "tests", ["not check_op", pytest.param("check_op", marks=pytest.mark.long("frameworks"))]
)
def test_recipes_run(tmp_path, tests):
    source, code = ("\n".join(b["text"] for b in blocks(PAGE, kind)) for kind in ("cpp", "python"))
    (tmp_path / "recipes.cc").write_text(source)
    (tmp_path / "recipes.py").write_text(code)
    output = assert_tests_pass(CASES / "recipe_checks.py", site=tmp_path, select=tests)
    assert "warning:" not in output
