"""The groups of `make test-full`. A long test names its own, as in @pytest.mark.long("gpu").

For a test with the marker `full`, or with none, the table gives the group of its file.
"""

import pytest

GROUPS = {
    "aarch64": ["aarch64"],
    "agreement": ["agreement"],
    "checker": ["doctor", "doctor_models"],
    "container": [],
    "dependencies": ["cc_packages", "two_routes"],
    "devices": ["ascend"],
    "frameworks": [],
    "gpu": ["cuda", "gpu_sources", "simulated_gpu", "triton"],
    "hosts": ["bazel", "importing", "sharing"],
    "install": ["make", "pip", "setup", "tool"],
    "loop": ["debugging", "load"],
    "next": [],
    "platforms": ["platforms"],
    "porting": ["port"],
    "projects": ["create", "docs", "join", "scaffold", "upgrade"],
    "release": ["release", "release_parts"],
    "release-all": ["whole_release"],
    "versions": ["configure", "outside_code", "port_cpp", "wheel"],
    "windows": [],
}
# A test that uses one of these is long: each installs gigabytes, or builds for minutes.
LONG_FIXTURES = {"cpu_python", "cuda_12", "monolithic", "oldest_python"}
LONG_FIXTURES |= {"released", "segmentation", "whole"}


def group_of(item):
    """Returns None for a test of `make test`."""
    if marker := item.get_closest_marker("long"):
        named = list(marker.args)
    elif item.get_closest_marker("full") or LONG_FIXTURES & set(item.fixturenames):
        file = item.path.stem.removeprefix("test_")
        named = [name for name, files in GROUPS.items() if file in files]
    else:
        return None
    if len(named) != 1 or named[0] not in GROUPS:
        raise pytest.UsageError(
            f"{item.nodeid} is long, so it needs @pytest.mark.long(GROUP). "
            f"The groups are: {', '.join(GROUPS)}."
        )
    return named[0]
