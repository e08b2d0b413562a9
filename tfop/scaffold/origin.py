"""Finds where others can fetch a clone's commit from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from tfop.base.errors import UserError
from tfop.base.process import run


def published_commit(root: Path, paths: Sequence[str]) -> str | None:
    """Returns URL@COMMIT, if the remote `origin` has these paths as they are here."""
    if not (root / ".git").exists():
        return None

    def git(*arguments: str) -> str:
        return run(["git", *arguments], "", cwd=root, quiet=True).strip()

    with suppress(UserError):
        url = git("remote", "get-url", "origin")
        is_pushed = git("branch", "--remotes", "--contains=HEAD", "--list", "origin/*")
        if is_pushed and not git("status", "--porcelain", "--", *paths):
            return f"{public_url(root, url)}@{git('rev-parse', 'HEAD')}"
    return None


def public_url(root: Path, remote: str) -> str:
    """Spells a remote as pip does, with no token or password."""
    if "://" in remote:
        url = urlsplit(remote)
        user = f"{url.username}@" if url.scheme == "ssh" and url.username else ""
        return f"{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}"
    if short := re.fullmatch(r"([^/:]+):(.*)", remote):
        return f"ssh://{short[1]}/{short[2].lstrip('/')}"
    return (root / remote).resolve().as_uri()
