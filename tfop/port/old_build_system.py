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
from tfop.port.library import BACKUP, OldLibrary
from tfop.port.old_build import OUTDATED_FLAG, is_bazels
from tfop.port.python import python2
from tfop.port.recipes import stated
from tfop.port.recipes.bazel import IN_TENSORFLOW, PROVIDED
from tfop.port.recipes.starlark_files import path_of
from tfop.project import Project
from tfop.project.build_edits import text_of
from tfop.project.build_file import BuildFile
from tfop.project.folders import BUILD_FILE_NAMES

_ALWAYS = (
    *("WORKSPACE", "WORKSPACE.bazel", ".bazelrc", ".bazelversion", ".bazeliskrc"),
    *("configure.sh", "build_pip_pkg.sh", "tf/BUILD", "tf/BUILD.tpl", "tf/tf_configure.bzl"),
    *("third_party/toolchains", "build_deps/build_pip_pkg.sh"),
    *("build_deps/tf_dependency", "build_deps/toolchains"),
)
# Each of these goes only if a certain file has a certain pattern.
_IF_MARKED = {
    "gpu": ("gpu/cuda_configure.bzl", rb"cuda_configure"),
    "Makefile": ("Makefile", rb"sysconfig|tensorflow_framework|-shared"),
    "configure.py": ("configure.py", rb"\.bazelrc"),
}
_REPOSITORY_RULES = re.compile(r"(new_)?(local|git)_repository|http_(archive|file)")
_REPLACED = re.compile(r"local_config_\w+|cub_archive|bazel_skylib")
_FROM_TENSORFLOW = re.compile(r"-DNDEBUG|-DEIGEN_MAX_ALIGN_BYTES=.*")


@dataclass
class CarriedOver:
    """What the new files take over from the old ones."""

    additions: dict[str, str] = field(default_factory=dict)  # The keys are files.
    metadata: setup_py.Metadata = field(default_factory=setup_py.Metadata)
    unread: list[Path] = field(default_factory=list)  # These files would have to run.


@dataclass
class Repositories:
    """The rules of the old WORKSPACE file that the new one keeps."""

    names: list[str] = field(default_factory=list)
    text: str = ""
    files: list[Path] = field(default_factory=list)  # The rules name these files and folders.

    @classmethod
    def of(cls, changes: Changes) -> Repositories:
        found, name = cls(), next(filter(changes.exists, _ALWAYS[:2]), "WORKSPACE")
        with suppress(UserError):
            file = BuildFile(changes.root / name, source=changes.read(name) or b"")
            for call in file.statements:
                with suppress(UserError):
                    found._add(file, call)
            loads = [x for x in file.calls("load") if "@bazel_tools//" in ast.unparse(x)]
            if found.names:
                found.text = "".join(f"\n{text_of(file.source, x)}\n" for x in loads) + found.text
        return found

    def _add(self, file: BuildFile, call: ast.Call) -> None:
        if not _REPOSITORY_RULES.fullmatch(ast.unparse(call.func)):
            return
        name = file.name_of(call)
        if _REPLACED.fullmatch(name) or any(
            x.fullmatch(f"@{name}//:a") for x in (IN_TENSORFLOW, PROVIDED)
        ):
            return
        self.names.append(name)
        self.text += f"\n{text_of(file.source, call)}\n"
        for each in call.keywords:
            for node in ast.walk(each) if each.arg in ("build_file", "patches", "path") else []:
                if isinstance(node, ast.Constant) and (path := path_of(str(node.value), Path())):
                    package = Path(str(node.value).lstrip("@/").partition(":")[0])
                    self.files += [path, *(package / x for x in BUILD_FILE_NAMES if package.parts)]


def _compiler_flags(bazelrc: str) -> str:
    lines = "\n".join(re.findall(r"(?m)^(?:build|common)\s.*", bazelrc))
    found = re.findall(r"""\s--((?:c|cxx|link)opt)[= ]("[^"]*"|'[^']*'|\S+)""", lines)
    return "".join(
        f"build --{option}={shlex.quote(flag)}\n"
        for option, flags in found
        for flag in flags.strip("\"'").split()
        if not (OUTDATED_FLAG.fullmatch(flag) or _FROM_TENSORFLOW.fullmatch(flag))
    )


def _frozen_setup_py(library: OldLibrary) -> bytes:
    arguments = stated.setup_arguments(Project(library.changes.root), library.originals())
    if arguments is None:
        raise UserError(
            "setup.py does not get as far as setup() without a real build, so the port cannot tell "
            "what it says of the package. Take its build steps out, and port again."
        )
    return setup_py.of_constants(arguments, stated.STAND_INS_VERSION)


def _mend_setup_py(library: OldLibrary, kept: CarriedOver, may_run: bool) -> None:
    """A setup.py that compiles ops moves. What else it says stays, in place or in `kept`."""
    changes = library.changes
    if not (source := changes.read("setup.py")):
        return
    with suppress(SyntaxError, ValueError):  # Reading its metadata reports that.
        source = python2.as_python3(source)
    if not setup_py.compiles_ops(source):
        changes.write("setup.py", setup_py.with_pins_lifted(setup_py.without_stub(source)))
        return
    library.back_up(Path("setup.py"))
    source = setup_py.with_pins_lifted(source)
    kept.metadata, is_all = setup_py.metadata(source)
    has_more = not is_all or changes.exists("setup.cfg") or changes.exists("pyproject.toml")
    if has_more and setup_py.calls_setup(source):
        if not (new := setup_py.without_building(source)):
            kept.unread = [] if may_run else [Path("setup.py")]
            new = _frozen_setup_py(library) if may_run else source
        changes.write("setup.py", new)


def _mend_requirements(changes: Changes) -> None:
    """The requirements in pyproject.toml are left to whoever joins the project."""
    for name in filter(changes.exists, ("setup.py", "setup.cfg", "pyproject.toml")):
        changes.write(name, old_requirements.with_any_later_python(changes.read(name) or b""))
    readers = b"".join(changes.read(n) or b"" for n in ("setup.py", "setup.cfg", "pyproject.toml"))
    lists = (path.name for path in changes.root.glob("requirements*.txt"))
    for name in ["setup.cfg", *(each for each in lists if each.encode() in readers)]:
        if content := changes.read(name):
            changes.write(name, old_requirements.with_lines_lifted(content))


def remove(
    library: OldLibrary, repositories: Repositories, *, keeps_build_files: bool, may_run: bool
) -> CarriedOver:
    changes = library.changes
    kept = CarriedOver({".bazelignore": f"{BACKUP}\n", ".gitignore": f"/{BACKUP}/\n"})
    kept.additions["WORKSPACE"] = repositories.text
    bazelrc = (changes.read(".bazelrc") or b"").decode(errors="replace")
    kept.additions[".bazelrc"] = _compiler_flags(bazelrc)
    leaving = [*map(Path, filter(changes.exists, _ALWAYS))]
    leaving += [
        Path(name)
        for name, (path, mark) in _IF_MARKED.items()
        if re.search(mark, changes.read(path) or b"")
    ]
    _mend_setup_py(library, kept, may_run)
    _mend_requirements(changes)
    if not keeps_build_files:
        leaving += filter(is_bazels, library.files)
    for path in leaving:
        # A folder goes as a whole, unless the new WORKSPACE file names something in it.
        is_split = any(each.is_relative_to(path) for each in repositories.files)
        for each in [x for x in library.files if x.is_relative_to(path)] if is_split else [path]:
            if changes.exists(each) and not any(map(each.is_relative_to, repositories.files)):
                library.back_up(each)
    return kept
