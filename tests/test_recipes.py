"""The recipes of docs/how-to/lists-and-state.md."""

import sys

import pytest

from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.repository import ROOT

PAGE = "docs/how-to/lists-and-state.md"
CHECK_THE_UPDATE = """
from tfop.testing import check_op
def update(weights, speed, gradient):
    step.python_function(weights, speed, gradient)
    return weights, speed
report = check_op(update, [(weights, speed, tf.constant([2.0, -2.0]))], require=["xla", "bounds"])
"""


@pytest.mark.parametrize(
    "more", ["", pytest.param(CHECK_THE_UPDATE, marks=pytest.mark.full)], ids=["plain", "checked"]
)
def test_recipes_run(tmp_path, more):
    source, code = ("\n".join(b["text"] for b in blocks(PAGE, kind)) for kind in ("cpp", "python"))
    (tmp_path / "recipes.cc").write_text(source)
    (tmp_path / "recipes.py").write_text(code + more)
    output = succeed(
        sys.executable, "recipes.py", cwd=tmp_path, PYTHONPATH=ROOT, TFOP_CACHE=tmp_path / "cache"
    )
    assert "warning" not in output
    assert (tmp_path / "model/assets/stop.txt").exists()
