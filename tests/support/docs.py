"""Reading the code blocks of the docs."""

import re

from tests.support.repository import ROOT

# A block that follows "`path`:" is that file's content.
_BLOCK = re.compile(r"(?:^`(?P<path>\S+)`:\n\n)?^```(?P<kind>\w+)\n(?P<text>.*?)^```", re.M | re.S)


def blocks(page, kind=None):
    found = _BLOCK.finditer((ROOT / page).read_text())
    return [block for block in found if kind in (None, block["kind"])]


def readme_op():
    (block,) = blocks("README.md", "cpp")
    return block["text"]


def assert_shows(output, shown):
    """In `shown`, ... stands for any text."""
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    assert re.search(pattern, output, re.S), output


def assert_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", prose):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text())
        anchors = [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]
        assert not anchor or anchor in anchors
