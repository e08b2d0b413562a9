"""Wheels for Linux on aarch64, in the real TensorFlow under qemu."""

import re

import pytest

from tests.support import wheels
from tests.support.portable_ops import LIBRARY
from tests.support.releases import emulated_versions, release_for
from tests.support.repository import PROJECT
from tests.support.versions import ALL_FOR_PORTABLE, NEWEST
from tfop.environments import compilers

pytestmark = pytest.mark.long("aarch64")


def test_portable_wheel_passes_on_the_oldest_and_the_newest(segmentation, tmp_path):
    ends = [ALL_FOR_PORTABLE[0], NEWEST]
    summary = release_for(segmentation, "linux-aarch64", " ".join(ends))
    assert emulated_versions(summary["linux-aarch64"], "qemu") == ends

    (wheel,) = (segmentation / "artifacts").glob("*aarch64.whl")
    (tmp_path / "ops.so").write_bytes(wheels.contents(wheel)[LIBRARY])
    objdump = compilers.programs(compilers.install(PROJECT, "cross-aarch64"), "aarch64")["objdump"]
    assert re.search(
        r"fm(la|ul)\s+v\d+\.4s", segmentation.succeed(objdump, "-d", tmp_path / "ops.so")
    )
    glibcs = re.findall(r"GLIBC_2\.(\d+)", segmentation.succeed(objdump, "-p", tmp_path / "ops.so"))
    assert "manylinux_2_17" in wheel.name and max(map(int, glibcs)) == 17


def test_native_wheel_passes(checkout):
    summary = release_for(checkout, "linux-aarch64", NEWEST)
    assert emulated_versions(summary["linux-aarch64"], "qemu") == [NEWEST]
    checkout.remove()
