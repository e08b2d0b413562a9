import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support import built, monolith, skips, versions, wheels
from tests.support.checkout import Checkout, bazel_checkout
from tests.support.commands import RUN_FOLDER
from tests.support.docs import blocks
from tests.support.groups import GROUPS, group_of
from tests.support.repository import COMPILE_CACHE, DOWNLOADS, PROJECT, environments
from tests.support.tool import Tool
from tfop.environments import compilers, conda

# One worker takes all the tests that use one of these fixtures, so that it is built once.
# A test that uses several goes with the first, so the dearest come first.
SHARED_BUILDS = (
    "ascend_workspace",
    "triton_workspace",
    "nightly_workspace",
    "released",
    "whole",
    "segmentation",
    "sanitized",
    "workspace",
    "created",
)

pytest_runtest_makereport = skips.pytest_runtest_makereport
pytest_make_collect_report = skips.pytest_make_collect_report


def pytest_configure(config):
    config.addinivalue_line("markers", "long(group): runs with --full, or with --group=GROUP")
    os.environ["TFOP_CACHE"] = str(COMPILE_CACHE / "tfop")
    if RUN_FOLDER not in os.environ:  # The workers of xdist inherit the variable.
        folder = tempfile.TemporaryDirectory(prefix="tfop-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ[RUN_FOLDER] = folder.name


def _shared_build(item):
    """Besides those listed, the tests of a module share its fixtures."""
    for name in SHARED_BUILDS:
        if name in item.fixturenames:
            return name
    definitions = item._fixtureinfo.name2fixturedefs.values()
    if any(each[-1].scope == "module" for each in definitions):
        return item.path.stem
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    wanted = config.getoption("--group")
    if wanted not in (None, *GROUPS):
        raise pytest.UsageError(f"There is no group {wanted}. Use: {', '.join(GROUPS)}.")
    ours = [item for item in items if item.path.is_relative_to(Path(__file__).parent)]
    if wanted or not config.getoption("--full"):
        left_out = {item for item in ours if group_of(item) != wanted}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]
    for item in ours:
        if shared := _shared_build(item):
            item.add_marker(pytest.mark.xdist_group(shared))


@pytest.fixture(scope="session")
def tool():
    return Tool()


@pytest.fixture(scope="session")
def created(tool, tmp_path_factory):
    """A new project with my_op, as the tutorial makes it. Tests undo their changes."""
    project = tool.create(tmp_path_factory.mktemp("created") / "acmé ops")
    create, setup, *commands = blocks("docs/tutorial/starting.md", "sh")[0]["text"].splitlines()
    assert create.startswith("tfop create acme") and setup.startswith("make setup && source ")
    try:
        project.succeed("bash", "-ec", "\n".join([setup.rpartition("&&")[2], *commands]))
        project.commit()
        yield project
    finally:
        project.succeed("bazel", "clean", "--expunge")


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
    return lambda name, *packages: conda.install(DOWNLOADS / name, packages)


@pytest.fixture(scope="session")
def cuda_12():
    return compilers.install(PROJECT, "cuda-12")


@pytest.fixture(scope="session")
def segmentation(tmp_path_factory):
    """A copy that ships only that example. Its releases reuse each other's builds and trials."""
    checkout = Checkout(tmp_path_factory.mktemp("segmentation") / "checkout")
    checkout.ship_only("//examples/segmentation_ops:segmentation_ops_py")
    yield checkout
    checkout.remove()


@pytest.fixture
def monolithic(tmp_path):
    yield monolith.create(tmp_path / "env")
    shutil.rmtree(tmp_path / "env")


@pytest.fixture(scope="session")
def portable():
    return built.portable_wheel()


@pytest.fixture(scope="session")
def site():
    return built.portable_site()


@pytest.fixture(scope="session")
def sanitized(tmp_path_factory):
    """The same packages with ASan and UBSan, and the variables that Python then needs."""
    flags = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
    checkout = wheels.add_portable_packages(Checkout(tmp_path_factory.mktemp("asan") / "checkout"))
    ops = (
        "declared_op",
        "effects_op",
        "features_op",
        "lists_op",
        "rms_norm_op",
        "scale_op",
        "segmentation_ops_op",
    )
    checkout.succeed("make", *ops, CXXFLAGS=flags, LDFLAGS=flags)
    for name in ("rms_norm", "segmentation_ops"):
        (checkout / "examples" / name).rename(checkout / name)
    runtimes = [checkout.succeed("c++", f"-print-file-name=lib{n}.so") for n in ("asan", "stdc++")]
    return checkout.path, {
        "LD_PRELOAD": " ".join(map(str.strip, runtimes)),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "TF_ENABLE_ONEDNN_OPTS": 0,  # Its allocator pools memory, and so hides an overrun.
    }
