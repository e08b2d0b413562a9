"""The scopes in which Keras runs a layer. It keeps them private, and this imports no Keras."""

from __future__ import annotations

import sys
from typing import Any


def current(kind: str) -> Any:
    """Takes "autocast", "stateless" or "symbolic". Returns None outside such a scope."""
    state = sys.modules.get("keras.src.backend.common.global_state")
    return getattr(state, "get_global_attribute", lambda _: None)(f"{kind}_scope")
