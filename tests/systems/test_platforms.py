"""One release for all four systems, and what can be seen of the wheel for macOS."""

import hashlib
import json
import re
import shutil
import struct
import sys
import zipfile

import pytest

from tests.support import wheels
from tests.support.commands import succeed
from tests.support.portable_ops import LIBRARY
from tests.support.releases import emulated_versions, release_for
from tests.support.repository import ROOT
from tests.support.versions import MINOR
from tfop.release import platforms

pytestmark = pytest.mark.long("platforms")

FRAMEWORK = "libtensorflow_framework.2.dylib"


@pytest.fixture(scope="module")
def summary(segmentation):
    return release_for(segmentation, " ".join(platforms.ALL), MINOR)


def test_each_system_gets_a_wheel_and_a_verdict(segmentation, summary):
    assert re.search(r"passed \((?!.*emulated)", summary["linux-x86_64"])
    assert emulated_versions(summary["linux-aarch64"], "qemu") == [MINOR]
    assert emulated_versions(summary["windows-x86_64"], "wine") == [MINOR]
    assert summary["macos-arm64"].startswith("Compiled only")
    jobs = json.loads((segmentation / ".tfop/release/kit/runners.json").read_text())
    built = {job["runner"]: segmentation / "artifacts" / job["wheel"] for job in jobs}
    assert sorted(built.values()) == sorted((segmentation / "artifacts").glob("*.whl"))
    # The start of each kind of file, up to the field that names the processor.
    for runner, tag, start in [
        ("ubuntu-24.04", "x86_64", rb"\x7fELF.{14}\x3e"),
        ("ubuntu-24.04-arm", "aarch64", rb"\x7fELF.{14}\xb7"),
        ("windows-2025", "win_amd64", rb"MZ.{,300}PE\0\0\x64\x86"),
        ("macos-15", "macosx_12_0_arm64", rb"\xcf\xfa\xed\xfe\x0c\0\0\x01"),
    ]:
        files = wheels.contents(built[runner])
        (described,) = (text for name, text in files.items() if name.endswith("/WHEEL"))
        assert built[runner].stem.endswith(tag) and described.strip().endswith(tag.encode())
        libraries = [data for name, data in files.items() if name.endswith(".so")]
        assert [bool(re.match(start, data, re.DOTALL)) for data in libraries] == [True] * 4
        wheels.assert_holds_no_build_path(built[runner], segmentation)


@pytest.fixture(scope="module")
def for_macos(segmentation, summary, tmp_path_factory):
    """The unpacked wheel."""
    folder = tmp_path_factory.mktemp("macos")
    (wheel,) = (segmentation / "artifacts").glob("*macosx*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def llvm(conda_forge):
    tools = conda_forge("clang", "clang=19", "lld=19", "llvm-tools=19") / "bin"
    return lambda tool, *arguments: succeed(tools / f"llvm-{tool}", *arguments)


def libraries_in(listing):
    """The file's own name comes first."""
    return re.findall(r"\t(\S+) \(compatibility version ([\d.]+)", listing)


def test_macos_library_imports_only_what_tensorflow_and_the_system_have(for_macos, llvm, tmp_path):
    target = ["--python-version=3.12", "--python-platform=aarch64-apple-darwin", "--no-deps"]
    install = [sys.executable, "-m", "uv", "pip", "install", *target, "--target", tmp_path / "site"]
    succeed(*install, f"tensorflow=={MINOR}.*")
    framework = tmp_path / "site/tensorflow" / FRAMEWORK
    own_name = libraries_in(llvm("objdump", "--macho", "--dylibs-used", framework))[0]
    exported = set(llvm("nm", "--defined-only", "--extern-only", "-j", framework).split())
    shutil.rmtree(tmp_path / "site")

    needed = llvm("objdump", "--macho", "--dylibs-used", for_macos / LIBRARY)
    assert set(libraries_in(needed)[1:]) == {own_name, ("/usr/lib/libSystem.B.dylib", "1.0.0")}
    imports = llvm("nm", "--undefined-only", "-m", for_macos / LIBRARY)
    by_source = {"libSystem": set(), "libtensorflow_framework": set()}
    for line in imports.splitlines():  # None is left to a flat lookup.
        name, source = re.search(r"(\S+) \(from (\w+)", line).groups()
        by_source[source].add(name)
    allowed = re.findall(r"(?m)^\w+", (ROOT / "portable/tf/symbols.txt").read_text())
    assert by_source["libtensorflow_framework"] == {f"_{name}" for name in allowed} <= exported
    assert "_pthread_create" in by_source["libSystem"]


def test_macos_libraries_export_only_our_functions(for_macos, llvm):
    for library in for_macos.rglob("*.so"):
        trie = llvm("objdump", "--macho", "--exports-trie", library)
        names = set(re.findall(r"(?m)^0x\w+ +(\S+)", trie)) - {"__mh_dylib_header", "___dso_handle"}
        assert names and all(name.startswith(("_portable_", "_tflite_plugin_")) for name in names)


def test_macos_signatures_match_the_files(for_macos, llvm):
    for library in for_macos.rglob("*.so"):
        commands = llvm("objdump", "--macho", "--private-headers", library)
        assert "minos 12.0" in commands
        signed = int(re.search(r"LC_CODE_SIGNATURE\s+cmdsize \d+\s+dataoff (\d+)", commands)[1])
        data = library.read_bytes()
        directory = data[data.index(b"\xfa\xde\x0c\x02", signed) :]
        hashes_at, count, limit, page_bits = struct.unpack_from(">16xI8xII3xB", directory)
        pages = [data[:limit][at : at + 2**page_bits] for at in range(0, limit, 2**page_bits)]
        assert (limit, count) == (signed, len(pages))
        hashes = b"".join(hashlib.sha256(page).digest() for page in pages)
        assert directory[hashes_at:].startswith(hashes)
