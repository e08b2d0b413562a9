"""A custom op for TensorFlow and, with `lite = True` or `jax = True` in BUILD, LiteRT or JAX."""

from importlib.util import find_spec
from typing import Any

__all__ = ["lite_delegate"]

# LiteRT and JAX need no TensorFlow.
if find_spec("tensorflow"):
    from .python.ops.${name}_ops import ${name}

    __all__ += ["${name}"]


def lite_delegate() -> Any:
    """Returns the ops' TFLite delegate, for `Interpreter(experimental_delegates=[...])`."""
    try:
        from .python.ops._lite_loader import load_delegate
    except ModuleNotFoundError as error:
        if not str(error.name).endswith("._lite_loader"):  # The build puts it there.
            raise
        raise ImportError(
            "This copy has no delegate. With `lite = True` in its custom_op, "
            "run `make ${name}_op` or install the wheel."
        ) from None
    return load_delegate("${name}")
