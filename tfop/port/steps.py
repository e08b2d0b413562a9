"""Plans the changes to an old library's C++, Python and BUILD files."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from pathlib import Path

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.port import cpp, new_build, old_build, old_build_system, old_scripts
from tfop.port.cpp import Note
from tfop.port.library import OldLibrary, is_test
from tfop.port.python_loads import libraries_of
from tfop.project import runtime
from tfop.project.build_edits import span, spliced, with_labels, without
from tfop.project.build_file import BuildFile
from tfop.project.checked_loads import with_checked_loads
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import shipping_call
from tfop.project.shipping import change_shipped, root_file

_WHEEL_SUPPORT = "//tf:wheel_support"


def rewrite_cpp(library: OldLibrary) -> list[Note]:
    rewritten, notes = cpp.rewrite(library.code())
    for path, source in rewritten.items():
        library.changes.write(path, source)
    return notes


def _check_loads(library: OldLibrary) -> tuple[dict[Path, list[Path]], list[Note], list[Note]]:
    """Returns the modules that load each library, notes, and the loads of an unknown file."""
    users, notes, unknown = defaultdict(list), [], []
    for module in library.files:
        source = library.read(module)
        if not (module.suffix == ".py" and re.search(rb"load(_op)?_library", source)):
            continue
        if runtime.is_copy(module):
            continue
        try:
            library.changes.write(module, with_checked_loads(source))
            loads = libraries_of(library.changes.root, module, library.read(module))
        except (SyntaxError, ValueError) as error:
            message = f"This is not Python 3 in UTF-8 ({error}). Mend it, and port again."
            notes.append(Note(module, getattr(error, "lineno", None) or 1, message))
            continue
        for line, path in loads:
            if path:
                users[path].append(module)
            else:
                message = (
                    "Only running this can tell which file it loads. Set `library` in the BUILD "
                    "file to that file."
                )
                unknown.append(Note(module, line, message))
    of_the_package = {path: each for path, each in users.items() if not all(map(is_test, each))}
    return of_the_package or dict(users), notes, unknown


def _mend_build_files(library: OldLibrary) -> tuple[dict[Path, BuildFile], list[Note]]:
    """Returns the BUILD files that stay, by their folders."""
    changes, files, notes = library.changes, {}, []
    workspace = (changes.read("WORKSPACE") or b"") + (changes.read("MODULE.bazel") or b"")
    defined = re.findall(r"""name = ["']([\w.-]+)""", workspace.decode(errors="replace"))
    for path in library.files:
        if path.name not in BUILD_FILE_NAMES and path.suffix != ".bzl":
            continue
        try:
            file = BuildFile(changes.root / path, source=library.read(path))
        except UserError as error:
            notes.append(Note(path, 1, f"This file stays as it is. {error}"))
            continue
        if path.suffix != ".bzl" and old_build.needs_tensorflows_source(file):
            old_build_system.back_up(changes, path)
            continue
        changes.write(path, old_build.mended(file))
        file = BuildFile(file.path, source=library.read(path))
        notes += old_build.notes(path, file, defined)
        if path.suffix != ".bzl":
            files[path.parent] = file
            notes += old_build.missing_sources(path, file)
    return files, notes


def _is_built_already(changes: Changes, source: Path) -> bool:
    for path in (folder / name for folder in source.parents for name in BUILD_FILE_NAMES):
        if (text := changes.read(path)) is not None:
            # The root BUILD file may have other ops, and a glob may name the source.
            names_it = source.name.encode() in text or b"glob(" in text
            return names_it and old_build.builds_a_library(text)
    return False


def _mend_shipping_rule(changes: Changes) -> list[str]:
    """The old script took the files of setuptools from its data. Returns what it ships."""

    def read() -> tuple[BuildFile, ast.Call]:
        file = root_file(changes)
        return file, shipping_call(file)

    file, call = read()
    name = file.path.name
    if _WHEEL_SUPPORT not in ast.unparse(call):
        data = file.arguments(call).get("data")
        items = data.elts if isinstance(data, ast.List) else []
        files = [each for each in items if not re.match("'(//|:|@)", ast.unparse(each))]
        changes.write(
            name, without(file.source, [each for each in files if isinstance(each, ast.Constant)])
        )
        file, call = read()
        if script := file.arguments(call).get("srcs"):
            changes.write(
                name, spliced(file.source, span(file.source, script), '["build_pip_pkg.sh"]')
            )
        changes.write(name, with_labels(*read(), "deps", [_WHEEL_SUPPORT]))
    file, call = read()
    return re.findall(
        r"'((?://|:)[^']*)'", ast.unparse(file.arguments(call).get("data", call.func))
    )


def port(library: OldLibrary, *, has_backend: bool) -> list[Note]:
    """Ports a library in a project. `has_backend` says whether that packs its Python itself."""
    changes, notes = library.changes, rewrite_cpp(library)
    users, python_notes, unknown = _check_loads(library)
    build_files, build_notes = _mend_build_files(library)
    shipped, labels = _mend_shipping_rule(changes), []
    for package, file in build_files.items():
        tops = (f"//{each}" for each in (package, *package.parents[:-1]))
        if not {label.partition(":")[0] for label in shipped}.intersection(tops):
            labels += old_build.packages_to_ship(package, file)
    if sources := [each for each in library.op_sources() if not _is_built_already(changes, each)]:
        new, new_notes = new_build.write(library, sources, users, with_data=not has_backend)
        labels += new
        notes += new_notes + unknown + old_scripts.notes(library)
    if labels:
        change_shipped(changes, add=labels)
    return sorted([*notes, *python_notes, *build_notes], key=lambda note: (note.path, note.line))
