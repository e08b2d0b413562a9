"""Loads this package's ops for TensorFlow. The build puts this file here."""

from typing import Any

from ._runtime.for_tensorflow import loading
from ._runtime.libraries import Package


def load_ops(name: str) -> Any:
    """Loads the library of `custom_op(name = name)`.

    Returns:
      A module with a function for each op, such as `zero_out` for `ZeroOut`. A keyword gets an
      underscore, as in `pass_` for `Pass`.

    Raises:
      ImportError: No build suits the running TensorFlow, a file is damaged, or an op's name is
        taken.
    """
    return loading.load_ops(Package.of_entry_module(__name__, __file__), name)
