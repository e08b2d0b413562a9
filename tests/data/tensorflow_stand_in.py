"""All that the probe asks of TensorFlow. A test makes this a package's __init__.py."""

import os
import types

__version__, __compiler_version__ = "2.23.0-dev20261202", "Clang 22"
_FOLDER = os.path.dirname(__file__)
sysconfig = types.SimpleNamespace(
    get_lib=lambda: _FOLDER,
    get_compile_flags=lambda: [f"-I{_FOLDER}/include", *os.environ["STAND_IN_FLAGS"].split()],
    get_build_info=dict,
)
