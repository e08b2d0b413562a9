"""examples/wordpiece, with BERT's vocabularies and on real text."""

import pytest

from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES


@pytest.mark.long("frameworks")
def test_it_gives_the_ids_of_tokenizers(checkout):
    checkout.succeed("make", "wordpiece_op")
    assert_tests_pass(CASES / "wordpiece_comparisons.py", site=checkout.path)
