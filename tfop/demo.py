"""`make demo`: shows that the wheel works away from the checkout."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from tfop.paths import ROOT
from tfop.process import run
from tfop.wheel import build_wheel, runfiles

_EXAMPLE = """
from tensorflow_zero_out import zero_out
print("zero_out([[1, 2], [3, 4]]) =", zero_out([[1, 2], [3, 4]]).numpy().tolist())
"""


def demo() -> None:
    built = runfiles.of_workspace(ROOT / "bazel-bin/build_pip_pkg.runfiles")
    wheel = build_wheel(runfiles.read(built), ROOT / "artifacts")
    print(f"Wrote {wheel.relative_to(ROOT)}")
    with tempfile.TemporaryDirectory() as folder:
        install = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
        run([*install, "--target", folder, wheel], "The wheel does not install.", quiet=True)
        output = run(
            [built / "tf/python", "-c", _EXAMPLE],
            "The installed wheel does not run.",
            cwd=Path(folder),
            quiet=True,
        )
    print("Installed it in a temporary folder, and ran it there:")
    print(*(line for line in output.splitlines() if line.startswith("zero_out(")))
