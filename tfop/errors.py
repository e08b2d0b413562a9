"""Errors that the user can act on."""

from __future__ import annotations

import sys
from collections.abc import Callable


class UserError(Exception):
    """Says what was found, what was needed and what to run. Shown with no traceback."""


def exit_status(command: Callable[[], object]) -> int:
    """Runs a command, and reports the failures that are not bugs."""
    try:
        command()
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to go on.", file=sys.stderr)
        return 130
    return 0
