"""Errors that the user can act on."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable


class UserError(Exception):
    """Says what was found, what was needed and what to run. Shown with no traceback."""


def _disk_is_full(text: str) -> bool:
    """Other programs report it in their own ways, but all in the system's words."""
    causes = [*map(os.strerror, (errno.ENOSPC, errno.EDQUOT)), "No usable temporary directory"]
    return any(cause in text for cause in causes)


def explanation(error: UserError | OSError) -> str:
    if _disk_is_full(str(error)):
        return (
            "No space left on device. Free some in this project's folder and in TMPDIR, "
            "then run the command again."
        )
    return str(error)


def exit_status(command: Callable[[], object]) -> int:
    """Runs a command, and reports the failures that are not bugs."""
    try:
        command()
    except (UserError, OSError) as error:
        print(f"error: {explanation(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to go on.", file=sys.stderr)
        return 130
    return 0
