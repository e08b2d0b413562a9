"""Lets Bazel work in a folder whose path is not ASCII.

Bazel holds a path's bytes as Latin-1 characters, and so needs Java to run in a Latin-1 locale. It
looks for one by name, and few systems have it.
"""

from __future__ import annotations

import shlex
import tempfile
from pathlib import Path

from tfop.base.process import succeeds

_LOCALE = "en_US.ISO-8859-1"
_SOURCE = """LC_CTYPE
END LC_CTYPE
LC_COLLATE
order_start forward
UNDEFINED
order_end
END LC_COLLATE
"""


def _define(folder: Path) -> None:
    """Makes the locale from our own character map, as the system's may not be installed."""
    characters = "".join(f"<U{byte:04X}> \\x{byte:02x}\n" for byte in range(256))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        charmap, source = Path(scratch, "charmap"), Path(scratch, "source")
        charmap.write_text(f"<code_set_name> ISO-8859-1\nCHARMAP\n{characters}END CHARMAP\n")
        source.write_text(_SOURCE)
        # It fills in the other categories, and for that reason always reports a failure.
        succeeds(["localedef", "--force", "-f", charmap, "-i", source, folder / _LOCALE])


def shell_lines(folder: Path) -> list[str]:
    """Puts the locale in `folder`, and returns what makes a launcher use it where it is needed."""
    _define(folder)
    return [
        """if printf %s "$(pwd -P)$0" | LC_ALL=C grep -q '[^ -~]'; then""",
        f'  export LOCPATH={shlex.quote(str(folder))}"${{LOCPATH:+:$LOCPATH}}"',
        "fi",
    ]
