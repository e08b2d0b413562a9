"""Gives .venv a `bazel`: the user's if it works, and conda-forge's if not."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfop import __version__
from tfop.base.errors import UserError
from tfop.base.files import write_script
from tfop.base.process import run, succeeds
from tfop.base.receipt import Receipt
from tfop.environments import conda, latin1
from tfop.project import Project


def _pinned_version(project: Project) -> str:
    folder = project.root if (project.root / ".bazelversion").exists() else project.sdk
    return (folder / ".bazelversion").read_text("utf-8-sig").strip()


def major_version(project: Project) -> int:
    """Returns the major version of the Bazel that the user has asked for."""
    for version in (os.environ.get("USE_BAZEL_VERSION", ""), _pinned_version(project)):
        if match := re.match(r"(\d+)\.", version):
            return int(match[1])
    raise UserError(f".bazelversion holds {version!r}. Write a version, such as 7.7.1.")


def program(project: Project) -> str:
    """Returns the project's own Bazel, or else the one on PATH."""
    if found := shutil.which(project.venv / "bin/bazel") or shutil.which("bazel"):
        return str(found)
    raise UserError("There is no bazel. Run `make setup`, which installs it.")


def _users_programs(launcher: Path) -> Iterator[str]:
    folders = [folder for folder in os.get_exec_path() if Path(folder) != launcher.parent]
    for name in ("bazelisk", "bazel"):
        if program := shutil.which(name, path=os.pathsep.join(folders)):
            yield os.path.abspath(program)


def version_objection(project: Project, program: str) -> str | None:
    try:
        answer = run([program, "--version"], "", cwd=project.root, quiet=True)
    except UserError as error:
        return f"it fails ({str(error).splitlines()[-1]})"
    version = re.search(r"(?m)^bazel (\S+)", answer)
    # Repository rules can watch files since 7.1.
    if not version or not re.match(rf"(?!7\.0){major_version(project)}\.", version[1]):
        return f"it is {version[0] if version else 'not Bazel'}, and not {_pinned_version(project)}"
    return None


def _objection(project: Project, program: str) -> str | None:
    """Says why the program cannot build this workspace."""
    if objection := version_objection(project, program):
        return objection
    with tempfile.TemporaryDirectory() as scratch:  # No server then stays behind.
        starts = succeeds([program, "--batch", f"--output_base={scratch}", "version"], project.root)
    return None if starts else "its server does not start"


def provide(project: Project, launcher: Path) -> None:
    """Writes the script `launcher`, which starts Bazel."""
    version = _pinned_version(project)
    receipt = Receipt(project.state / "bazel-launcher.json", [version, __version__, launcher])
    # The Bazel that it starts may have gone.
    if not (receipt.holds() and succeeds([launcher, "--version"], project.root)):
        _write_launcher(project, launcher, version)
        receipt.write()


def _write_launcher(project: Project, launcher: Path, version: str) -> None:
    locale = latin1.shell_lines(project.state / "locale")
    for program in _users_programs(launcher):
        write_script(launcher, [*locale, f'exec {shlex.quote(program)} "$@"'])
        if objection := _objection(project, str(launcher)):
            print(f"Not using {program}: {objection}.")
        else:
            print(f"Using your Bazel, {program}")
            return

    prefix = conda.install(project.state / "bazel", [f"bazel={version}"])
    # conda's own script splits arguments at spaces.
    command = [str(prefix / "bin/bazel-real"), f"--output_user_root={prefix / 'share/bazel'}"]
    # Its helpers run only where conda put them, also if the user names another root.
    helpers = prefix.glob("share/bazel/install/*/process-wrapper")
    command += [f"--install_base={helper.parent}" for helper in helpers]
    write_script(
        launcher,
        [
            *locale,
            f"export JAVA_HOME={shlex.quote(str(prefix / 'lib/jvm'))}",
            f'[ "$*" != --version ] || exec {shlex.quote(command[0])} --version',
            f'exec {shlex.join(command)} "$@"',
        ],
    )
