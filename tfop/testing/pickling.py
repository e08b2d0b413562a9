"""Pickles an op for another process. cloudpickle is imported only then."""

from __future__ import annotations


class CloudpickleMissing(ImportError):
    """A fault of the environment, which must not read as a failed check."""


def dumps(value: object) -> bytes:
    """`pickle.loads` reads the result."""
    try:
        from tfop.testing.op_pickler import pickled
    except ModuleNotFoundError as error:
        if error.name != "cloudpickle":
            raise
        raise CloudpickleMissing(
            "check_op needs cloudpickle to send the op to another process. "
            "Run `pip install cloudpickle`.",
            name=error.name,
        ) from None
    return pickled(value)
