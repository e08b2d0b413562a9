"""What the WordPiece op is compared with and on: the package tokenizers, and Django's texts."""

from __future__ import annotations

import gettext
import sys
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks import PROJECT
from tfop.environments.python import cached_python

# The key says whether the model is uncased.
MODELS = {True: "google-bert/bert-base-uncased", False: "google-bert/bert-base-multilingual-cased"}
_PACKAGES = ("tokenizers==1.0.*", "huggingface-hub", "django==5.2.*")


@cache
def _packages() -> Path:
    """Installs them outside .venv, and lets this process import them."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    python = cached_python(PROJECT, version, *_PACKAGES)
    folder = python.parents[1] / f"lib/python{version}/site-packages"
    sys.path.insert(0, str(folder))
    return folder


@cache
def vocabulary(lowercase: bool) -> str:
    _packages()
    import huggingface_hub

    return str(huggingface_hub.hf_hub_download(MODELS[lowercase], "vocab.txt"))


def peer(path: str, lowercase: bool, special_tokens: tuple[str, ...] = ()) -> Any:
    _packages()
    import tokenizers

    # The limit is that of the models' own tokenizer.json.
    model = tokenizers.models.WordPiece(path, max_input_chars_per_word=100)
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(special_tokens)
    return tokenizer.compile()


def peer_ids(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    return [each.ids for each in tokenizer.encode_batch(texts, add_special_tokens=False)]


@cache
def texts_by_language() -> dict[str, list[str]]:
    """Django's messages, each once for a language. The English ones are the originals."""
    found: dict[str, set[str]] = {"en": set()}
    for path in (_packages() / "django").rglob("LC_MESSAGES/*.mo"):
        with path.open("rb") as file:
            catalog = vars(gettext.GNUTranslations(file))["_catalog"]  # Nothing public lists it.
        catalog.pop("", None)  # The file's header.
        found.setdefault(path.parents[1].name, set()).update(catalog.values())
        found["en"].update(key for key in catalog if isinstance(key, str))
    return {language: sorted(texts) for language, texts in sorted(found.items()) if texts}
