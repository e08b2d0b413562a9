"""examples/wordpiece, with BERT's vocabularies and on real text."""

import sys

import pytest

from tests.support.commands import pytest_passes


@pytest.mark.full
def test_it_gives_the_ids_of_tokenizers(checkout):
    checkout.succeed("make", "wordpiece_op")
    pytest_passes(sys.executable, "tests/ops/cases/wordpiece_comparisons.py", cwd=checkout.path)
