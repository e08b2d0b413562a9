"""A pytest plugin under which a skip fails, unless its reason is listed here.

It also runs in other Pythons, so it imports only pytest.
"""

import pytest

EXPECTED = {
    # The machine lacks something that no test can install.
    "reads x86-64 instructions",
    "debootstrap and chroot need root",
    "debootstrap comes through Debian's apt",
    "This system allows no user namespace, in which to mount a small disk.",
    "This GPU has too little memory.",
    "XLA's own kernels cannot run on the simulated GPU.",
    # The test is for another version of the framework.
    "these need .venv to hold a newer TensorFlow",
    "Portable ops run under XLA from TensorFlow 2.16.",
    "This TensorFlow compiles the op.",
    "This is an optimizer of Keras 3.",
    "A .keras file holds a state from Keras 3 on.",
    "A batch stays sharded from JAX 0.7 on.",
    "Explicit axes and unreduced arrays need JAX 0.10.",
    "Only a JAX from 0.10 on can be unknown to the loader.",
    # The test is for another system or mode, in which another run of its module has it.
    "TensorFlow's pool ends at a fork.",
    "On Windows, an op does not see that limit.",
    "Portable ops run under XLA only on Linux.",
    "Only glibc has these counters.",
    "XNNPACK would take the ops that it knows.",
}


def _judged(report):
    if report.skipped:
        is_plain_skip = isinstance(report.longrepr, tuple)
        reason = report.longrepr[2].removeprefix("Skipped: ") if is_plain_skip else "xfail"
        if reason not in EXPECTED:
            report.outcome = "failed"
            report.longrepr = f"Unexpected skip: {reason}\nIf it is right, list it in {__file__}."
            vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _judged((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _judged((yield))


def pytest_collection_modifyitems(items):
    """tf.test.TestCase has a helper whose name makes it look like a test, and which skips."""
    items[:] = [item for item in items if item.name != "test_session"]
