"""Has setuptools write the metadata of a wheel or an sdist, from pyproject.toml and the build.

tfop runs this in a folder of copies. BUILD, and not this file, chooses what a wheel holds.
"""

import json
import os
import sys

from setuptools import find_namespace_packages, setup

if "TFOP_REQUIREMENTS" not in os.environ:
    sys.exit("The ops must be built first. Run `pip install .`, or `make pip_pkg` for a wheel.")

setup(
    packages=find_namespace_packages(include=json.loads(os.environ["TFOP_PACKAGES"])),
    # By default, setuptools claims the folder `build`, and leaves it out of an sdist.
    options={"build": {"build_base": ".tfop"}},
    # Only the build knows which TensorFlow the ops require.
    **json.loads(os.environ["TFOP_REQUIREMENTS"]),
)
