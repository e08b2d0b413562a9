"""The runtime for PyTorch."""

_PACKAGE = __name__.partition(".python.ops.")[0]
_ADVICE = f"{_PACKAGE} needs PyTorch 2.10 or later for this ({{}}). Run `pip install -U torch`."

try:
    import torch
except ImportError as error:
    raise ImportError(_ADVICE.format(error)) from None

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 10):
    raise ImportError(_ADVICE.format(f"it is {torch.__version__}"))
