"""Packs the files that a build listed into a wheel, and checks that it holds exactly those."""

from __future__ import annotations

import re
import sysconfig
import tempfile
from dataclasses import replace
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.environments.wrapped_backend import Installer, WrappedBackend
from tfop.project import Project, versions
from tfop.project.checked_loads import with_checked_loads
from tfop.project.contents import Contents, is_own_record
from tfop.project.packages import is_built
from tfop.wheel import graft, manylinux, metadata, pyinstaller_hooks, with_setuptools
from tfop.wheel.artifacts import publish
from tfop.wheel.layout import Layout, refuse_empty
from tfop.wheel.members import Member, Members, fix_timestamp
from tfop.wheel.wheel_file import Wheel

# auditwheel puts the libraries that it bundles in the first, and may move a program to the second.
_AUDITWHEELS_FOLDERS = (".libs", ".scripts")


def _with_version_checks(files: Members) -> Members:
    """Rewrites the author's own calls of tf.load_op_library, as `tfop port` does in the sources."""
    checked = dict(files)
    if any(map(is_own_record, files)):
        for path, member in files.items():
            if path.suffix == ".py" and not is_built(path):
                try:
                    checked[path] = replace(member, content=with_checked_loads(member.content))
                except (SyntaxError, ValueError) as error:
                    print(f"warning: {path} gets no version check: {error}")
    return checked


def _tag(base: Wheel, ours: Members, platform: str) -> str:
    """An op library does not link Python, but code that the project's backend compiled may."""
    python_and_abi = "py3-none"
    if graft.has_compiled_code(base, ours):
        if platform != system.WHEEL_TAG:
            raise UserError(
                "The project's own backend compiles code for this machine, so tfop cannot make "
                f"its wheel for {platform}. Build that wheel on such a machine, with pip."
            )
        python_and_abi = base.tag.rpartition("-")[0]
    return f"{python_and_abi}-{platform or re.sub(r'[-.]', '_', sysconfig.get_platform())}"


def check(archive: Path, listed: Members) -> None:
    """Fails unless the finished wheel holds the listed files, its metadata and its libraries."""
    found = Wheel.read(archive).installed_files()
    faults = [f"it lacks {path}" for path in listed.keys() - found.keys()]
    for path, member in found.items():
        if path not in listed:
            if not path.parts[0].endswith(_AUDITWHEELS_FOLDERS):
                faults.append(f"it also holds {path}")
        elif member != listed[path] and not listed[path].is_elf:  # auditwheel patches those.
            faults.append(f"its {path} has changed")
    if faults:
        raise UserError(
            f"The wheel differs from what the build listed: {', '.join(sorted(faults))}. So "
            "nothing was written. Rename that file, and report this as a fault of tfop."
        )


def _pack(
    project: Project, contents: Contents, base: Path | None, platform: str, scratch: Path
) -> Path:
    """`base` is the wheel of the project's own backend, if it has one."""
    layout = Layout(project, contents)
    files = layout.files()
    if base and not files:
        return base
    copies = files if platform else manylinux.stripped(files, scratch / "stripped")
    ours = {path: Member.of_file(source) for path, source in copies.items()}
    tensorflow = versions.requirement(contents.tensorflows, contents.abi())
    if base:
        wheel = Wheel.read(base)
        wheel.metadata = metadata.with_requirements(project, wheel.metadata, tensorflow)
        graft.remove_what_only_builds_need(project, wheel)
        ours = graft.additions(wheel, ours, layout.op_packages())
    else:
        wheel = with_setuptools.empty_wheel(project, files, tensorflow, scratch)
    wheel.retag(_tag(wheel, ours, platform))
    listed = _with_version_checks(wheel.installed_files() | ours)
    listed |= pyinstaller_hooks.add_to(wheel, ours, layout.op_packages())
    wheel.members |= listed
    if not platform:
        wheel = manylinux.repaired(project, wheel, contents, scratch)
    archive = wheel.write(scratch / "done")
    check(archive, listed)
    return archive


def build_wheel(
    project: Project,
    contents: Contents,
    folder: Path,
    installer: Installer | None = None,
    tag: str = "",
) -> Path:
    """`tag` is the platform's, if the libraries are for another system than this one."""
    refuse_empty(project, contents)
    fix_timestamp()
    with tempfile.TemporaryDirectory() as name:
        scratch, base = Path(name), None
        if project.config.build_backend:
            base = WrappedBackend(project, installer).build("wheel", scratch / "base")
        archive = _pack(project, contents, base, tag or system.WHEEL_TAG, scratch)
        return publish(archive, folder, keep_other_systems=False)
