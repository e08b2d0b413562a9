"""Looking at what a release wrote."""

import re

from tests.support.repository import python_with


def python_for(minor, python="3.12"):
    return python_with(minor, python)


def wheel_of(checkout):
    (wheel,) = (checkout / "artifacts").glob("*.whl")
    return wheel


def assert_manylinux_2_28(wheel):
    assert min(map(int, re.findall(r"manylinux_2_(\d+)", wheel.name))) <= 28
