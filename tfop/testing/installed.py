"""Runs a release's tests on the installed wheel: installed.py PROJECT

The release copies this file to the top of a folder that has `tools/`, with tfop.testing, and
`programs.json`. That folder serves on any system, so GitHub's runners take it too.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main(folder: Path, project: Path) -> None:
    programs = json.loads((folder / "programs.json").read_bytes())
    runner = folder / "tools/tfop/testing/run_test_file.py"
    tests = [[str(runner), str(project / test)] for test in programs["tests"]]
    search_path = os.pathsep.join(
        filter(None, [str(folder / "tools"), os.environ.get("PYTHONPATH")])
    )
    # Of the project, only the wheel is importable. Python compiles what it imports once.
    variables = {**os.environ, "PYTHONPATH": search_path, "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryDirectory() as empty:
        for arguments in [*tests, *programs["imports"]]:
            if subprocess.run([sys.executable, *arguments], cwd=empty, env=variables).returncode:
                sys.exit(f"{arguments[-1]} failed:")


if __name__ == "__main__":
    main(Path(__file__).absolute().parent, Path(sys.argv[1]).absolute())
