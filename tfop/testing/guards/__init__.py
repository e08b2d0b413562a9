"""Memory for tensors in which a stray read or write shows, with no compiler.

It takes over TensorFlow's allocator for good, so it is only for a process that is thrown away.
"""

STRAY_ADVICE = "Check the limits of the kernel's loops. AddressSanitizer can show the line."


class Unavailable(Exception):
    """A part failed its own test. The text says which."""
