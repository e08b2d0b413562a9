"""C and C++ libraries from conda-forge."""

import json
import re
import sys
import zlib

import pytest

from tests.support import wheels
from tests.support.checkout import RELEASE, bazel_checkout
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.repository import PROJECT, ROOT
from tests.support.versions import MINOR
from tfop.project import config
from tfop.release.steps import check_tag

PAGE = "docs/how-to/dependencies.md"
EXAMPLE = "examples/zstd_strings"
TEST = ROOT / EXAMPLE / "python/ops/zstd_ops_test.py"
LISTED = '["libutf8proc", "parallel-hashmap", "zstd"]'
LOADED = """
import zstd_strings
zstd_strings.compress(b"x")
print(*{line.split(None, 5)[5] for line in open("/proc/self/maps") if "ops.libs/libzstd" in line})
"""


def pinned(project):
    (pins,) = json.loads((project / "cc-packages.lock").read_text())["platforms"].values()
    return {pin["name"]: pin["version"] for pin in pins}


def licensed(wheel):
    return {
        *re.findall(r"licenses/cc-packages/([^/]+)/(?!ABOUT)", "\n".join(wheels.contents(wheel)))
    }


def assert_carries_zstd(wheel, site):
    assert licensed(wheel) == {"zstd", "parallel-hashmap"}  # No binary shows the use of a header.
    assert not any(
        b"/cc-packages/" in data for name, data in wheels.contents(wheel).items() if ".so" in name
    )
    assert_tests_pass(TEST, site=site)
    assert succeed(sys.executable, "-c", LOADED, cwd=site).split()[-1].startswith(str(site))


def test_the_manual_shows_the_example():
    assert blocks(PAGE, "starlark")[0]["text"] == (ROOT / EXAMPLE / "BUILD").read_text()
    shown = config.parse(blocks(PAGE, "toml")[0]["text"])["tool"]["tfop"]["cc-packages"]
    assert "zstd" in shown and {*shown} <= {*PROJECT.config.document["tool"]["tfop"]["cc-packages"]}


@pytest.mark.long("dependencies")
def test_wheel_carries_the_library_its_licence_and_the_data(checkout, tmp_path):
    before = (checkout / "cc-packages.lock").read_bytes()
    checkout.write("third_party/tiny/LICENSE", "Its terms")
    checkout.replace("pyproject.toml", '["LICENSE"]', '["LICENSE", "third_party/tiny/LICENSE"]')
    checkout.succeed("make", "zstd_pip_pkg")
    (wheel,) = (checkout / "artifacts").glob("*.whl")
    (vendored,) = (name for name in wheels.contents(wheel) if "third_party" in name)
    assert ".dist-info/licenses/" in vendored
    assert_carries_zstd(wheel, wheels.install(wheel, tmp_path / "site"))
    assert (checkout / "cc-packages.lock").read_bytes() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("pyproject.toml", LISTED, "[]", 'add "zstd" to cc-packages'),
        ("pyproject.toml", LISTED, '"zstd"', "Write a list"),
        ("pyproject.toml", LISTED, '["other::zstd"]', "Write a package's name"),
        ("cc-packages.lock", '"format"', '<<<<<<< HEAD\n"format"', "is damaged"),
        ("cc-packages.lock", '"name": "zstd"', '"name": "../zstd"', "is damaged"),
        ("cc-packages.lock", '"format": 1', '"format": 2', "from a newer tfop"),
    ],
)
def test_mistake_is_explained(checkout, file, old, new, message):
    checkout.replace(file, old, new)
    assert message in checkout.fail("make", "zstd_op")


@pytest.mark.long("dependencies")
def test_the_lock_file_decides(checkout):
    lock = ("python", "-m", "tfop", *blocks(PAGE, "sh")[0]["text"].split()[1:])
    with checkout.edited("pyproject.toml", LISTED, '["zstd=1.5.5"]'):
        checkout.succeed(*lock)
    with checkout.edited("pyproject.toml", LISTED, '["zstd", "lz4-c"]'):
        checkout.succeed("make", "zstd_op")
        assert pinned(checkout)["zstd"] == "1.5.5" and "lz4-c" in pinned(checkout)
    with checkout.edited("pyproject.toml", LISTED, '["zstd", "no-such-library"]'):
        assert "Mend the names" in checkout.fail("make", "zstd_op")
    checkout.succeed(*lock)
    assert pinned(checkout)["zstd"] != "1.5.5" and "lz4-c" not in pinned(checkout)
    text = (checkout / "cc-packages.lock").read_text()
    checkout.write("cc-packages.lock", re.sub(r'(?<="sha256": ")\w{8}', "0" * 8, text))
    assert "cannot be installed" in checkout.fail("make", "zstd_op")


@pytest.mark.long("dependencies")
def test_example_installs_from_its_release_wheel_and_its_sdist(checkout, tmp_path):
    checkout.ship_only(f"//{EXAMPLE}:zstd_py")
    checkout.commit()
    output = checkout.succeed(*RELEASE, TF_VERSIONS=MINOR)
    assert "The sdist works: 6 tests" in output
    (wheel,), (sdist,) = ((checkout / "artifacts").glob(end) for end in ("*.whl", "*.tar.gz"))
    check_tag(wheel)
    # The system's zstd cannot serve either, as it has none of the renamed symbols.
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path / "built"]
    succeed(*pip, sdist, PATH="/usr/bin:/bin")
    for number, each in enumerate([wheel, *tmp_path.glob("built/*.whl")]):
        assert_carries_zstd(each, wheels.install(each, tmp_path / f"site{number}"))


DESCRIBE = """
import tensorflow as tf, zlib, natively, portably
for describe in (natively.ops.describe_natively, portably.ops.describe):
    for text in ("to: ann@home", "[{"):
        print(describe(text).numpy().decode())
try:
    natively.ops.describe_natively("")
except tf.errors.InvalidArgumentError as error:
    print(tf.io.decode_compressed(zlib.compress(b"TensorFlow's own"), "ZLIB").numpy().decode())
"""


@pytest.mark.long("dependencies")
def test_cpp_packages_keep_apart_from_tensorflows_copies(tmp_path):
    deps = f"deps = {[f'@cc_packages//:{name}' for name in ('re2', 'yaml-cpp', 'zlib')]}"
    with bazel_checkout(tmp_path / "my ops") as project:
        project.replace("pyproject.toml", LISTED, '["re2", "yaml-cpp", "zlib"]')
        project.add_op("natively", "regex_ops.cc", deps)
        project.add_op("portably", "regex_ops.cc", f"abi = 'portable', {deps}")
        project.ship_only("//natively:natively_py", "//portably:portably_py")
        project.succeed("bazel", "build", "--config=manylinux", ":build_pip_pkg")
        project.succeed("bazel-bin/build_pip_pkg", "by_bazel")
        project.succeed("python", "-m", "tfop", "wheel", "by_make")
        with project.edited("natively/BUILD", ":zlib", ":libabseil"):
            for command in (("bazel", "build", "//natively:all"), ("make", "natively_op")):
                assert "gets Abseil and protobuf from TensorFlow" in project.fail(*command)

    version = pinned(project)["zlib"]
    assert version != zlib.ZLIB_RUNTIME_VERSION, "Pin another zlib, or the test shows nothing."
    expected = f"ann, ann@home, zlib {version}\nnone, not YAML, zlib {version}\n" * 2
    check_tag(*project.path.glob("by_bazel/*.whl"))
    for wheel in project.path.glob("by_*/*.whl"):
        assert {"libre2-11", "libabseil", "libstdcxx", "libzlib", "yaml-cpp"} <= licensed(wheel)
        site = wheels.install(wheel, tmp_path / wheel.parent.name)
        assert next(site.glob("*.libs/libstdc++*")).stat().st_size < 8e6
        # The system's zlib then comes before any other, as where Python itself links it.
        output = succeed(sys.executable, "-c", DESCRIBE, cwd=site, LD_PRELOAD="libz.so.1")
        assert output.endswith(f"{expected}TensorFlow's own\n"), output
