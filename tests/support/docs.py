"""Reading the code blocks, the sections and the links of the docs."""

import re

from tests.support.repository import ROOT

# A block that follows "`path`:" is that file's content.
_BLOCK = re.compile(r"(?:^`(?P<path>\S+)`:\n\n)?^```(?P<kind>\w+)\n(?P<text>.*?)^```", re.M | re.S)
_BLOCK_OR_HEADING = re.compile(r"^```.*?^```|^(?P<marks>#+) (?P<title>[^\n]*)", re.M | re.S)


def _headings(text):
    return [found for found in _BLOCK_OR_HEADING.finditer(text) if found["marks"]]


def _anchor(heading):
    return re.sub(r"[^\w-]", "", heading["title"].lower().replace(" ", "-"))


def read(page):
    """The text of a page, or for "PATH#ANCHOR" that of a section with its subsections."""
    path, _, anchor = page.partition("#")
    text = (ROOT / path).read_text(encoding="utf-8")
    if not anchor:
        return text
    headings = _headings(text)
    (first,) = (heading for heading in headings if _anchor(heading) == anchor)
    for heading in headings:
        if heading.start() > first.start() and len(heading["marks"]) <= len(first["marks"]):
            return text[first.start() : heading.start()]
    return text[first.start() :]


def blocks(page, kind=None):
    return [block for block in _BLOCK.finditer(read(page)) if kind in (None, block["kind"])]


def readme_op():
    (block,) = blocks("README.md", "cpp")
    return block["text"]


def assert_shows(output, shown):
    """In `shown`, ... stands for any text."""
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    assert re.search(pattern, output, re.S), output


def links(page):
    """The file and the anchor, which may be empty, of each link in the file `page`."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    return [
        ((page.parent / path).resolve() if path else page, anchor)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose)
    ]


def assert_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.is_file(), f"{page.name} links to {target}, which is missing."
        if anchor:
            anchors = [_anchor(each) for each in _headings(target.read_text(encoding="utf-8"))]
            assert anchor in anchors, f"{page.name} links to #{anchor}, which {target.name} lacks."
