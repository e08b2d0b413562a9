import sys
from pathlib import Path

import pytest

from tests.support import versions, wheels
from tests.support.checkout import Checkout, bazel_checkout
from tfop import environments
from tfop.bootstrap import conda
from tfop.paths import DOWNLOADS
from tfop.release.builds import CUDA_12


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist, one worker takes all the tests that share a build."""
    for item in items:
        for shared in {"workspace", "tree", "released", "whole", "portable"} & set(
            item.fixturenames
        ):
            item.add_marker(pytest.mark.xdist_group(shared))


@pytest.fixture
def checkout(tmp_path):
    """A new copy, not configured."""
    return Checkout(tmp_path / "checkout")


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """A configured copy that the tests share. They add packages, and undo other changes."""
    with bazel_checkout(tmp_path_factory.mktemp("shared") / "my ops") as workspace:
        yield workspace


@pytest.fixture(scope="session")
def wheel(workspace):
    return workspace.bazel_wheel("artifacts")


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    return wheels.install(wheel, tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def oldest_python():
    """The oldest Python, with the oldest TensorFlow."""
    return environments.cached("3.10", f"tensorflow=={versions.OLDEST}.*")


@pytest.fixture(scope="session")
def cpu_python():
    """Another Python, with the tensorflow-cpu of this version."""
    return environments.cached(versions.OTHER_PYTHON, f"tensorflow-cpu=={versions.MINOR}.*")


@pytest.fixture(scope="session")
def conda_forge():
    """Installs packages in .tfop, once, and returns their folder."""
    return lambda name, *packages: conda.install(
        DOWNLOADS / name, [*packages], Path(sys.executable)
    )


@pytest.fixture(scope="session")
def cuda_12(conda_forge):
    return conda_forge("cuda-12", *CUDA_12)
