"""Fills in the files of templates/."""

from __future__ import annotations

from pathlib import Path
from string import Template

_TEMPLATES = Path(__file__).with_name("templates")


def render(folder: str, **values: str) -> dict[str, bytes]:
    """Returns the files by their paths, in which NAME stands for the value `name`.

    A $word that is not among the values stays, as scripts have their own variables.
    """
    files = {}
    for path in sorted((_TEMPLATES / folder).rglob("*.tpl")):
        relative = path.relative_to(_TEMPLATES / folder).with_suffix("").as_posix()
        text = Template(path.read_text(encoding="utf-8")).safe_substitute(values)
        files[relative.replace("NAME", values["name"])] = text.encode()
    return files
