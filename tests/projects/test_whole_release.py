"""`make release` for every version."""

import os
import re
import signal
import subprocess

import pytest

from tests.support import wheels
from tests.support.checkout import RELEASE, Checkout
from tests.support.commands import environment
from tests.support.releases import assert_manylinux_2_28, python_for, wheel_of
from tests.support.versions import ALL, NEWEST, OLDEST

pytestmark = pytest.mark.long("release-all")


def interrupt_at(checkout, line):
    with subprocess.Popen(
        RELEASE,
        cwd=checkout.path,
        env=environment(),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A background job would pass on its deafness to the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line in printed for printed in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        process.communicate()
    assert not (checkout / "artifacts").exists()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The default release, interrupted once as it builds and once as it tests."""
    checkout = Checkout(tmp_path_factory.mktemp("whole") / "checkout")
    interrupt_at(checkout, f"[3/{len(ALL)}] Building")
    interrupt_at(checkout, f"[2/{len(ALL)}] Testing")
    checkout.output = checkout.succeed(*RELEASE)
    yield checkout
    checkout.remove()


def test_whole_release_resumes_and_passes_on_each_version(whole):
    assert re.findall(r"(?m)^(2\.\d+)\.\d+ +3\.12 +passed", whole.output) == ALL
    assert whole.output.count("nothing to compile") == len(ALL)
    assert whole.output.count("in an earlier run") == 1
    assert_manylinux_2_28(wheel_of(whole))
    assert wheel_of(whole).stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("minor", "python"), [(OLDEST, "3.10"), (NEWEST, "3.10"), (NEWEST, "3.13")]
)
def test_whole_release_passes_on_other_pythons(whole, minor, python, tmp_path):
    wheels.run_op_tests(python_for(minor, python), wheels.install(wheel_of(whole), tmp_path))


def test_second_checkout_builds_the_same_bytes(whole, checkout):
    assert "nothing to compile" not in checkout.succeed(*RELEASE)
    for archive in (whole / "artifacts").iterdir():
        assert (checkout / "artifacts" / archive.name).read_bytes() == archive.read_bytes()
    checkout.remove()
