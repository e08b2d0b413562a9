"""Now in tfop.base.stamp."""

from tfop.base.stamp import Stamp

__all__ = ["Stamp"]
