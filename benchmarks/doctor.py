"""`tfop doctor` on the wheel of tensorflow-text, against importing that package."""

from __future__ import annotations

import resource
import sys
import zipfile
from importlib import metadata
from pathlib import Path

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import Command, run, search_path
from tfop.project import versions
from tfop.testing.timing import Comparison

ROUNDS = 3


def fetch_wheel() -> Path:
    """Each release of tensorflow-text serves the TensorFlow of the same minor version."""
    minor = versions.abi_version(metadata.version("tensorflow"))
    folder = PROJECT.downloads / f"tensorflow-text-{minor}-{sys.implementation.cache_tag}"
    if not any(folder.glob("*.whl")):
        options = ["--no-deps", "--only-binary=:all:", f"--dest={folder}"]
        command = [sys.executable, "-m", "pip", "download", *options, f"tensorflow-text=={minor}.*"]
        run(command, f"pip cannot fetch tensorflow-text {minor}:", quiet=True)
    return max(folder.glob("*.whl"))


def cpu_seconds(command: Command, **variables: str) -> float:
    """The time includes that of the command's own children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    # As in an installed package, Python compiles each module only once.
    variables["PYTHONDONTWRITEBYTECODE"] = ""
    run(command, "The benchmark of doctor failed.", cwd=PROJECT.root, env=variables, quiet=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    wheel = fetch_wheel()
    site = wheel.with_name("site")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    examining = [sys.executable, "-m", "tfop", "doctor", str(wheel)]
    importing = [sys.executable, "-c", "import tensorflow_text"]
    ours, peer = [], []
    for _ in range(ROUNDS):
        ours.append(cpu_seconds(examining))
        peer.append(cpu_seconds(importing, **search_path(site)))
    result = Comparison.of(ours, peer)
    times = f"{result.ours:.1f} s of CPU, its import {result.peer:.1f} s"
    print(f"\ndoctor on {wheel.name}: {times}, ratio {result.verdict(3)}")


if __name__ == "__main__":
    sys.exit(exit_status(main))
