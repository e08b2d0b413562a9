"""Checks a library NAME.so before the author's code loads it. The build copies this to NAME.so.py.

The file is run by its path, as the author's code may be in no package. It imports the runtime from
NAME.so.runtime, under a name that no other library's copy has.
"""

import hashlib
import importlib.util
import os
import sys
from pathlib import Path


def choose_library(path: str) -> str:
    """Loads the build that suits this TensorFlow and returns its path, or raises ImportError."""
    folder = Path(__file__).absolute().with_suffix(".runtime")
    name = f"_tfop_runtime_{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
        assert spec
        sys.modules[name] = importlib.util.module_from_spec(spec)
    loading = importlib.import_module(f"{name}.for_tensorflow.loading")
    packages = [each.name for each in folder.parents if (each / "__init__.py").exists()]
    return str(loading.choose_library(Path(path), owner=packages[-1] if packages else folder.stem))
