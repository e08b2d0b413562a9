"""The groups of `make test-full`. A long test names its own, as in @pytest.mark.long("gpu")."""

import pytest

GROUPS = (
    "aarch64",
    "agreement",
    "checker",
    "container",
    "dependencies",
    "devices",
    "frameworks",
    "gpu",
    "hosts",
    "install",
    "loop",
    "next",
    "platforms",
    "porting",
    "projects",
    "release",
    "release-all",
    "state",
    "torch",
    "versions",
    "windows",
)
# A test that uses one of these is long: each installs gigabytes, or builds for minutes.
LONG_FIXTURES = {"cpu_python", "cuda_12", "monolithic", "oldest_python"}
LONG_FIXTURES |= {"released", "segmentation", "whole"}


def group_of(item):
    """Returns None for a test of `make test`."""
    if marker := item.get_closest_marker("long"):
        named = list(marker.args)
    elif LONG_FIXTURES & set(item.fixturenames):
        named = []
    else:
        return None
    if len(named) != 1 or named[0] not in GROUPS:
        raise pytest.UsageError(
            f"{item.nodeid} is long, so it needs @pytest.mark.long(GROUP). "
            f"The groups are: {', '.join(GROUPS)}."
        )
    return named[0]
