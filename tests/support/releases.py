"""Looking at what a release wrote."""

import re

from tests.support.checkout import RELEASE
from tests.support.repository import python_with


def python_for(minor, python="3.12"):
    return python_with(minor, python)


def wheel_of(checkout):
    (wheel,) = (checkout / "artifacts").glob("*.whl")
    return wheel


def assert_manylinux_2_28(wheel):
    assert min(map(int, re.findall(r"manylinux_2_(\d+)", wheel.name))) <= 28


def release_for(checkout, platforms, versions):
    """Returns the summary's text for each platform."""
    output = checkout.succeed(*RELEASE, f"PLATFORMS={platforms}", f"TF_VERSIONS={versions}")
    return dict(re.findall(r"(?m)^(\w+-\w+)\n((?:.+\n)+)", output))


def emulated_versions(summary, emulator):
    return re.findall(rf"(?m)^(2\.\d+)\S* +3\.11 +passed \(.*, emulated by {emulator}\)", summary)
