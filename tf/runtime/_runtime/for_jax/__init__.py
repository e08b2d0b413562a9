"""The runtime for JAX."""

try:
    import jax.ffi  # noqa: F401
except ImportError as error:
    package = __name__.partition(".python.ops.")[0]
    raise ImportError(
        f"{package} needs JAX 0.5 or later for this ({error}). Run `pip install -U jax`."
    ) from None
