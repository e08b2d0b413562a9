"""Custom ops. The build writes their functions, and this file may add to those."""

from .python.ops._${library}_ops_functions import (  # If this is missing, build the op.
${exports})

__all__ = [${quoted_exports}]
