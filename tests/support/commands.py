"""Running commands as a user would, free of the settings of whoever runs the tests."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tfop.project.settings import VARIABLES

# This variable names the folder that all processes of one run of pytest share.
RUN_FOLDER = "TESTS_RUN_FOLDER"
_STARTUP = Path(__file__).with_name("startup")
_INHERITED_SETTINGS = (
    RUN_FOLDER,
    *VARIABLES,
    "PLATFORMS",
    "TF_VERSIONS",
    "TRITON_PACKAGES",
    "TRITON_PYTHON",
    "VIRTUAL_ENV",
    "PYTHON",
    "PYTHONPATH",
    "MAKEFLAGS",
    "MAKELEVEL",
)


def environment(**changes):
    """Returns the variables as they are after `source .venv/bin/activate`."""
    variables = {k: v for k, v in os.environ.items() if k not in _INHERITED_SETTINGS}
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables |= {
        "TF_CPP_MIN_LOG_LEVEL": "2",
        # Python then compiles each module of a new environment once, and only if it is used.
        "PYTHONDONTWRITEBYTECODE": "",
    }
    variables |= {k: str(v) for k, v in changes.items()}
    if "WINEPREFIX" not in variables:  # Windows writes a list of paths in another way.
        folders = filter(None, [variables.get("PYTHONPATH"), str(_STARTUP)])
        variables["PYTHONPATH"] = os.pathsep.join(folders)
    return variables


def _run(command, cwd, variables):
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def succeed(*command, cwd=None, **variables):
    """Returns the output of a command that must succeed."""
    result = _run(command, cwd, variables)
    assert result.returncode == 0, result.stdout[-6000:]
    return result.stdout


def fail(*command, cwd=None, **variables):
    """Returns the output of a command that must fail, and not by a crash of our tools."""
    result = _run(command, cwd, variables)
    assert result.returncode > 0, result.stdout[-6000:]
    assert not re.search(r'File ".*/tfop/.*\.py"', result.stdout), result.stdout[-6000:]
    return result.stdout


def script(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    path.chmod(0o755)
    return path


def path_without(folder, *names):
    """Returns a PATH with every program of the present one but these."""
    folder.mkdir()
    for source in filter(Path.is_dir, map(Path, os.get_exec_path(environment()))):
        for program in source.iterdir():
            if program.name not in names and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    return folder
