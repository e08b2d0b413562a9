"""Gives .venv a `bazel`: the user's if it works, and conda-forge's if not."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfop.bootstrap import conda
from tfop.errors import UserError
from tfop.files import write_script
from tfop.paths import ROOT, STATE
from tfop.process import run, succeeds
from tfop.stamp import Stamp

# Repository rules can watch files since 7.1, and Bazel 8 needs other rule sets.
_USABLE_VERSION = re.compile(r"7\.[1-9]")


def _users_programs(launcher: Path) -> Iterator[str]:
    folders = [folder for folder in os.get_exec_path() if Path(folder) != launcher.parent]
    for name in ("bazelisk", "bazel"):
        if program := shutil.which(name, path=os.pathsep.join(folders)):
            yield os.path.abspath(program)


def _objection(program: str) -> str | None:
    """Says why the program cannot build this workspace."""
    try:
        answer = run([program, "--version"], "", cwd=ROOT, quiet=True)
    except UserError as error:
        return f"it fails ({str(error).splitlines()[-1]})"
    version = re.search(r"(?m)^bazel (\S+)", answer)
    if not version or not _USABLE_VERSION.match(version[1]):
        return f"it is {version[0] if version else 'not Bazel'}, and 7.1 to 7.x is needed"
    return None if succeeds([program, "version"], cwd=ROOT) else "its server does not start"


def provide(launcher: Path, python: Path) -> None:
    """Writes the script `launcher`, which starts Bazel."""
    version = (ROOT / ".bazelversion").read_text().strip()
    stamp = Stamp(STATE / "bazel-launcher.json", version)
    if stamp.is_current():
        return

    for program in _users_programs(launcher):
        if objection := _objection(program):
            print(f"Not using {program}: {objection}.")
        else:
            print(f"Using your Bazel, {program}")
            write_script(launcher, [f'exec {shlex.quote(program)} "$@"'])
            stamp.write([program], [launcher])
            return

    prefix = conda.install(STATE / "bazel", [f"bazel={version}"], python)
    # conda's own script splits arguments at spaces, and its helpers run only from this root.
    command = [str(prefix / "bin/bazel-real"), f"--output_user_root={prefix / 'share/bazel'}"]
    write_script(
        launcher,
        [
            f"export JAVA_HOME={shlex.quote(str(prefix / 'lib/jvm'))}",
            f'[ "$*" != --version ] || exec {shlex.quote(command[0])} --version',
            f'exec {shlex.join(command)} "$@"',
        ],
    )
    stamp.write([], [launcher, Path(command[0])])
