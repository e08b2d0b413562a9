"""Packs the built op packages. The wheel builder runs this in a folder that holds only them."""

import json
import sys
from pathlib import Path

from setuptools import Distribution, find_namespace_packages, setup
from setuptools.command.bdist_wheel import bdist_wheel

REQUIREMENTS = Path("requirements.json")


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    """Op libraries do not link Python, so one wheel serves all its versions."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


if not REQUIREMENTS.exists():
    sys.exit(
        "The ops must be built first. Run `make pip_pkg`, and install the wheel in artifacts/."
    )

setup(
    packages=find_namespace_packages(),
    include_package_data=True,
    distclass=BinaryDistribution,
    cmdclass={"bdist_wheel": AnyPythonWheel},
    **json.loads(REQUIREMENTS.read_text()),
)
