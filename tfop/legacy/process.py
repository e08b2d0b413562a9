"""Now in tfop.base.process."""

from tfop.base.process import QUIET_TENSORFLOW, Command, has_module, run, succeeds

__all__ = ["QUIET_TENSORFLOW", "Command", "has_module", "run", "succeeds"]
