"""Takes away the old library's own ways to find TensorFlow and to build, which tfop's replace."""

from __future__ import annotations

import ast
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.port import old_requirements, setup_py
from tfop.port.old_build import OUTDATED_FLAG
from tfop.project.build_edits import text_of
from tfop.project.build_file import BuildFile

BACKUP = Path(".before-port")
_ALWAYS = (
    *("WORKSPACE", "WORKSPACE.bazel", ".bazelrc", ".bazelversion", ".bazeliskrc"),
    *("configure.sh", "build_pip_pkg.sh", "tf/BUILD", "tf/BUILD.tpl", "tf/tf_configure.bzl"),
    *("third_party/toolchains", "build_deps/build_pip_pkg.sh"),
    *("build_deps/tf_dependency", "build_deps/toolchains"),
)
# Each of these goes only if a certain file has a certain pattern.
_IF_MARKED = {
    "gpu": ("gpu/cuda_configure.bzl", rb"cuda_configure"),
    "Makefile": ("Makefile", rb"sysconfig|tensorflow_framework"),
    "configure.py": ("configure.py", rb"\.bazelrc"),
}
_REPOSITORY_RULES = re.compile(r"(new_)?(local|git)_repository|http_(archive|file)")
_TENSORFLOWS = re.compile(r"local_config_\w+|org_tensorflow|tensorflow|cub_archive")
_FROM_TENSORFLOW = re.compile(r"-DNDEBUG|-DEIGEN_MAX_ALIGN_BYTES=.*")


@dataclass
class CarriedOver:
    """What the new files take over from the old ones."""

    additions: dict[str, str] = field(default_factory=dict)  # The keys are files.
    metadata: setup_py.Metadata = field(default_factory=setup_py.Metadata)
    setup_py_compiled: bool = False


def back_up(changes: Changes, path: Path) -> None:
    if changes.exists(BACKUP / path):
        raise UserError(f"{BACKUP / path} is from an earlier port. Move {BACKUP} away.")
    changes.move(path, BACKUP / path)


def _other_repositories(file: BuildFile) -> str:
    rules = []
    for call in file.statements:
        with suppress(UserError):
            is_a_rule = _REPOSITORY_RULES.fullmatch(ast.unparse(call.func))
            if is_a_rule and not _TENSORFLOWS.fullmatch(file.name_of(call)):
                rules.append(call)
    if not rules:
        return ""
    loads = [call for call in file.calls("load") if "@bazel_tools//" in ast.unparse(call)]
    return "".join(f"\n{text_of(file.source, call)}\n" for call in loads + rules)


def _compiler_flags(bazelrc: str) -> str:
    lines = "\n".join(re.findall(r"(?m)^(?:build|common)\s.*", bazelrc))
    found = re.findall(r"""\s--((?:c|cxx|link)opt)[= ]("[^"]*"|'[^']*'|\S+)""", lines)
    return "".join(
        f"build --{option}={shlex.quote(flag)}\n"
        for option, flags in found
        for flag in flags.strip("\"'").split()
        if not (OUTDATED_FLAG.fullmatch(flag) or _FROM_TENSORFLOW.fullmatch(flag))
    )


def _mend_setup_py(changes: Changes, kept: CarriedOver) -> None:
    """A setup.py that compiles ops moves. What else it says stays, in place or in `kept`."""
    if not (source := changes.read("setup.py")):
        return
    source = source.removeprefix(b"\xef\xbb\xbf")
    if not setup_py.compiles_ops(source):
        if (mended := setup_py.without_old_tensorflow(setup_py.without_stub(source))) != source:
            changes.write("setup.py", mended)
        return
    back_up(changes, Path("setup.py"))
    source = setup_py.without_old_tensorflow(source)
    kept.metadata, is_all = setup_py.metadata(source)
    kept.setup_py_compiled = True
    has_more = not is_all or changes.exists("setup.cfg") or changes.exists("pyproject.toml")
    if has_more and setup_py.calls_setup(source):
        changes.write("setup.py", setup_py.without_building(source))


def _mend_requirements(changes: Changes) -> None:
    """The requirements in pyproject.toml are left to whoever joins the project."""
    readers = b"".join(changes.read(n) or b"" for n in ("setup.py", "setup.cfg", "pyproject.toml"))
    lists = (path.name for path in changes.root.glob("requirements*.txt"))
    for name in ["setup.cfg", *(each for each in lists if each.encode() in readers)]:
        if content := changes.read(name):
            changes.write(name, old_requirements.without_outdated_lines(content))


def remove(changes: Changes) -> CarriedOver:
    kept = CarriedOver({".bazelignore": f"{BACKUP}\n", ".gitignore": f"/{BACKUP}/\n"})
    for name in ("WORKSPACE", "WORKSPACE.bazel"):
        if source := changes.read(name):
            file = BuildFile(changes.root / name, source=source)
            kept.additions["WORKSPACE"] = _other_repositories(file)
    bazelrc = (changes.read(".bazelrc") or b"").decode(errors="replace")
    kept.additions[".bazelrc"] = _compiler_flags(bazelrc)
    leaving = [*filter(changes.exists, _ALWAYS)]
    leaving += [
        name
        for name, (path, mark) in _IF_MARKED.items()
        if re.search(mark, changes.read(path) or b"")
    ]
    _mend_setup_py(changes, kept)
    _mend_requirements(changes)
    for name in leaving:
        back_up(changes, Path(name))
    return kept
