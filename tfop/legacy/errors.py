"""Now in tfop.base.errors."""

from tfop.base.errors import UserError, exit_status

__all__ = ["UserError", "exit_status"]
