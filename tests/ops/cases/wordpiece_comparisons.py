"""The WordPiece op against the package tokenizers. test_wordpiece.py builds it and runs these."""

import sys
import unicodedata
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.wordpiece_peer import peer, peer_ids, texts_by_language, vocabulary
from examples.wordpiece import WordPiece

SPECIAL = ("[CLS]", "[SEP]", "[MASK]", "[PAD]", "[UNK]")
SCRIPTS = {"ARABIC", "CJK", "CYRILLIC", "DEVANAGARI", "GREEK", "HANGUL", "HEBREW", "LATIN", "THAI"}
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]
# utf8proc has a newer Unicode than tokenizers, and Unicode has changed the category of these.
RECLASSIFIED = "\u1734\u1885\u1886"
SETTLED = [
    each
    for each in CHARACTERS
    if unicodedata.ucd_3_2_0.category(each) != "Cn" and each not in RECLASSIFIED
]

both_cases = pytest.mark.parametrize("lowercase", [True, False])
seeded = settings(max_examples=300, derandomize=True, database=None, deadline=None)


def pair(path, lowercase, special=()):
    return WordPiece(path, lowercase, special_tokens=special), peer(str(path), lowercase, special)


@cache
def bert(lowercase, special=()):
    return pair(vocabulary(lowercase), lowercase, special)


def differing(tokenizers, texts):
    ours, theirs = tokenizers
    rows = zip(texts, ours(texts).to_list(), peer_ids(theirs, texts), strict=True)
    return [text for text, found, expected in rows if found != expected]


@both_cases
def test_real_text(lowercase):
    texts = [text for texts in texts_by_language().values() for text in texts]
    scripts = {unicodedata.name(each, "?").split()[0] for each in set("".join(texts))}
    assert len(texts) > 60_000 and scripts >= SCRIPTS
    documents = ["\n".join(texts) for texts in texts_by_language().values()]
    assert differing(bert(lowercase), texts + documents) == []


@both_cases
def test_every_character(lowercase, tmp_path):
    # With a token for each character, no difference hides in [UNK].
    spelled = (each for each in CHARACTERS if each < "\U00032000" and each.strip().strip("\0"))
    path = tmp_path / "vocab.txt"
    path.write_text("[UNK]\n" + "".join(f"{each}\n##{each}\n" for each in spelled), "utf-8")
    found = {text[1] for text in differing(pair(path, lowercase), [f"a{c}b" for c in CHARACTERS])}
    assert not found.intersection(SETTLED)
    assert len(found) < (600 if lowercase else 50), "More new characters differ than were known."


@both_cases
@pytest.mark.parametrize("special", [(), SPECIAL])
def test_random_text(lowercase, special):
    tokens = Path(vocabulary(lowercase)).read_text("utf-8").replace("##", "").split("\n")
    fragment = st.one_of(
        st.sampled_from(tokens),
        st.sampled_from(SETTLED),
        st.sampled_from([*SPECIAL, *" \t\r\n\0\x85\xa0\u0301\u200d\ufffd#[İΣß"]),
        st.text(st.characters(max_codepoint=0x24F), max_size=5),
        st.builds(str.__mul__, st.sampled_from("aéж한"), st.integers(30, 105)),
    )

    @seeded
    @given(st.lists(st.lists(fragment).map("".join), min_size=1))
    def check(texts):
        assert differing(bert(lowercase, special), texts) == []

    check()


def test_random_vocabulary(tmp_path_factory):
    piece = st.text("abж", min_size=1, max_size=4)
    tokens = st.lists(piece | piece.map("##{}".format), max_size=40, unique=True)

    @seeded
    @given(tokens, st.lists(st.text("abж "), min_size=1))
    def check(tokens, texts):
        path = tmp_path_factory.mktemp("random") / "vocab.txt"
        path.write_text("\n".join([*tokens, "[UNK]"]), "utf-8")
        assert differing(pair(path, False), texts) == []

    check()
