"""The pin: the one requirement in pyproject.toml that says where the tool comes from."""

from __future__ import annotations

import importlib.metadata
import json
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import tfop.project.sdk as sdk
from tfop.base.errors import UserError

_NAMED = "tfop @ "
_EXAMPLE = "such as git+https://HOST/REPOSITORY@COMMIT#subdirectory=tool, or the path of a wheel"


def is_tool(requirement: str) -> bool:
    return bool(re.match(r"\s*tfop(?![\w.-])", requirement, re.IGNORECASE))


def pinned(requirements: list[str]) -> str:
    found = list(filter(is_tool, requirements))
    if len(found) != 1 or "@" not in found[0]:
        raise UserError(
            'pyproject.toml must pin the tool once, as "tfop @ URL" in requires under '
            "[build-system]. `tfop upgrade` writes that."
        )
    return found[0]


def as_written(pyproject: Path) -> str:
    """Finds the pin as tf/tfop.sh and tf/private/pin.bzl do, with no TOML parser, or returns ''."""
    text = re.sub(
        r"(?m)^\s*#.*", "", pyproject.read_text("utf-8", "replace") if pyproject.exists() else ""
    )
    found = re.search(r"""["'](tfop *@[^"'\n]*)""", text)
    return found[1] if found else ""


def local_path(pin: str) -> Path | None:
    """Returns what the pin points to, if that is on this machine."""
    url = urlsplit(pin.partition("@")[2].strip())
    return Path(unquote(url.path)) if url.scheme.endswith("file") else None


def from_spec(spec: str) -> str:
    """Reads --tool. A name alone would install whatever a stranger had registered under it."""
    location = re.sub(r"(?i)^tfop\s*@\s*", "", spec.strip())
    if re.match(r"[a-z][a-z0-9+]*://.", location):
        # The pip of Python 3.11 refuses a named requirement of this kind that has no host.
        location = location.replace("+file:///", "+file://localhost/", 1)
        # tf/tfop.sh finds the pin's end by its quote.
        return _NAMED + quote(location, safe="%/:@#?&=+;,${}[]")
    path = Path(location).expanduser()
    if path.is_file() or (path / "hatch_build.py").is_file():
        return _NAMED + path.resolve().as_uri()
    raise UserError(
        f"--tool is {spec!r}, which is not a URL, an archive or the folder tool/. Say where the "
        f"tool comes from, {_EXAMPLE}. A bare name is refused, as a stranger could register it."
    )


def of_running_tool() -> str | None:
    """Returns the pin of where the tool was installed from, as PEP 610 records that."""
    if (sdk.HOME / "tool/pyproject.toml").is_file():
        return from_spec(str(sdk.HOME / "tool"))
    installed = importlib.metadata.distributions(name="tfop", path=[str(sdk.PACKAGE.parent)])
    texts = (each.read_text("direct_url.json") for each in installed)
    if not (text := next(filter(None, texts), None)):
        return None
    origin = json.loads(text)
    url, fragments = origin["url"].partition("#")[0], []
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if digest := origin.get("archive_info", {}).get("hashes", {}).get("sha256"):
        fragments.append(f"sha256={digest}")
    if folder := origin.get("subdirectory"):
        fragments.append(f"subdirectory={folder}")
    return from_spec("#".join(filter(None, [url, "&".join(fragments)])))


def choose(spec: str | None) -> str:
    if pin := of_running_tool() if spec is None else from_spec(spec):
        return pin
    raise UserError(
        "This tfop does not record where it was installed from, so a project cannot pin it. "
        f"Pass --tool with its source, {_EXAMPLE}."
    )
