"""Rewrites C++ that was written for an older TensorFlow, to compile on every supported one."""

from tfop.port.cpp.passes import Note, rewrite
from tfop.port.cpp.summary import Summary, summarize

__all__ = ["Note", "Summary", "rewrite", "summarize"]
