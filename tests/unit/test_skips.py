"""A skip fails unless it is expected, so that no test goes unrun."""

import pytest

from tests.support.other_process import assert_tests_pass
from tests.support.skips import EXPECTED

PASSING = "import pytest, unittest\ndef test_passes(): pass\n"


@pytest.mark.parametrize(
    "skip",
    [
        "def test_skips(): pytest.skip('No reason')",
        "@pytest.mark.xfail\ndef test_fails(): assert False",
        "class Old(unittest.TestCase):\n    def test(self): self.skipTest('No reason')",
        "pytest.importorskip('absent')",
    ],
)
def test_unexpected_skip_fails_in_another_process(tmp_path, skip):
    (tmp_path / "cases.py").write_text(PASSING + skip)
    with pytest.raises(AssertionError, match="Unexpected skip"):
        assert_tests_pass(tmp_path / "cases.py")


def test_expected_skip_passes_unless_nothing_else_runs(tmp_path):
    skip = f"def test_skips(): pytest.skip({min(EXPECTED)!r})"
    (tmp_path / "cases.py").write_text(PASSING + skip)
    assert "1 passed, 1 skipped" in assert_tests_pass(tmp_path / "cases.py")
    with pytest.raises(AssertionError, match="1 skipped"):
        assert_tests_pass(tmp_path / "cases.py", select="test_skips")
