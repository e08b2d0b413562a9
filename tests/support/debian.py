"""A Debian system in a folder, for what conda-forge lacks. The machine's own stays as it is."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.commands import succeed
from tests.support.repository import DOWNLOADS
from tfop.base.files import locked

_ENTER = """
root=$1; shift
while [ "$1" != -- ]; do mkdir -p "$root$1"; mount --rbind "$1" "$root$1"; shift; done
shift; exec chroot "$root" "$@"
"""


def _needs_root():
    if os.geteuid() != 0:
        pytest.skip("debootstrap and chroot need root")


def bootstrap(root, suite, packages, *options):
    if "--download-only" not in options:
        _needs_root()
    if not shutil.which("apt-get"):
        pytest.skip("debootstrap comes through Debian's apt")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-o", f"Dir::State::lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
        succeed(*apt, "update")
        succeed(*apt, "download", "debootstrap", cwd=folder)
        succeed("dpkg", "--extract", *folder.glob("*.deb"), folder)
        command = [folder / "usr/sbin/debootstrap", "--variant=minbase", f"--include={packages}"]
        succeed(*command, *options, suite, root, DEBOOTSTRAP_DIR=folder / "usr/share/debootstrap")


def inside(root, *folders):
    """Returns the start of a command that runs in `root`, and sees these folders of the machine."""
    return ["unshare", "--mount", "sh", "-ec", _ENTER, "sh", root, "/proc", "/dev", *folders, "--"]


def _kept(name, fill):
    root = DOWNLOADS / f"debian-{name}"
    with locked(root.with_suffix(".lock")):
        if not (root / "complete").exists():
            shutil.rmtree(root, ignore_errors=True)
            fill(root)
            (root / "complete").touch()
    return root


def with_swift():
    """Returns the root of Debian 13, which is the first to have it."""

    def fill(root):
        bootstrap(root, "trixie", "binutils,libc6-dev,libstdc++-14-dev")
        install = ["install", "--yes", "--no-install-recommends", "swiftlang", "swiftlang-dev"]
        for arguments in (["update"], install, ["clean"]):
            succeed(*inside(root), "apt-get", *arguments, TMPDIR="/tmp")

    _needs_root()
    return _kept("swift", fill)


def with_compilers():
    """Returns the root of Debian 13, with what the README asks a machine to have."""
    _needs_root()
    packages = "g++,make,git,python3,python3-venv,ca-certificates"
    return _kept("compilers", lambda root: bootstrap(root, "trixie", packages))


def libcxx_for_aarch64():
    """Returns the folder with its `include` and `lib`."""

    def fill(root):
        packages = "libc++-19-dev,libc++abi-19-dev"
        bootstrap(root, "bookworm", packages, "--arch=arm64", "--download-only")
        for package in root.glob("var/cache/apt/archives/libc++*-dev_*.deb"):
            succeed("dpkg", "--extract", package, root)
        shutil.rmtree(root / "var")

    return _kept("libcxx-aarch64", fill) / "usr/lib/llvm-19"
