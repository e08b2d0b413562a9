"""`make demo`: shows that the wheel works away from the project."""

from __future__ import annotations

import tempfile
from pathlib import Path

from tfop.base import process
from tfop.project import Project
from tfop.wheel import runfiles
from tfop.wheel.layout import Layout
from tfop.wheel.pack_wheel import build_wheel

_MARK = "demo: "
_PROGRAM = f"""
import importlib, sys
for name in sys.argv[1:]:
    package = importlib.import_module(name)
    if name == "tensorflow_zero_out":
        result = package.zero_out([[1, 2], [3, 4]]).numpy().tolist()
        print("{_MARK}zero_out([[1, 2], [3, 4]]) =", result)
    else:
        print("{_MARK}import", name)
"""


def run(project: Project) -> None:
    built = runfiles.of_workspace(project.root / "bazel-bin/build_pip_pkg.runfiles")
    contents = runfiles.read(project, built)
    if not contents.files:
        print(f"The wheel has no op yet. Add one with `{project.command} new NAME`.")
        return
    wheel = build_wheel(project, contents, project.root / "artifacts")
    print(f"Wrote {wheel.relative_to(project.root)}")
    packages = sorted(".".join(each.parts) for each in Layout(project, contents).op_packages())
    with tempfile.TemporaryDirectory() as folder:
        pip = [str(project.venv / "bin/python"), "-m", "pip", "install", "--no-index", "--no-deps"]
        process.run([*pip, "--target", folder, wheel], "The wheel does not install.", quiet=True)
        output = process.run(
            [built / "tf/python", "-c", _PROGRAM, *packages],
            "The installed wheel does not run.",
            cwd=Path(folder),
            quiet=True,
        )
    print("Installed it in a temporary folder, and ran it there:")
    for line in output.splitlines():
        if line.startswith(_MARK):
            print(line.removeprefix(_MARK))
