"""Custom ops. The build writes their functions, and this file may add to those."""

from .python.ops._${library}_ops_functions import ${exports}  # Missing? Build the op.

__all__ = [${quoted_exports}]
