"""Plans the changes to an old library's C++, Python and BUILD files."""

from __future__ import annotations

import glob
import re
from collections.abc import Collection
from pathlib import Path

import pathspec

from tfop.base.changes import Changes
from tfop.port import cpp, new_build, old_build, protos
from tfop.port.cpp import Note
from tfop.port.library import BACKUP, OldLibrary
from tfop.port.python_steps import upgrade
from tfop.port.survey import Survey
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.shipping import change_shipped


def rewrite_cpp(library: OldLibrary, in_ops: Collection[Path] | None = None) -> list[Note]:
    code, root = library.code(), library.changes.root
    # The library was built from the folder above it, and the build now starts at its root.
    from_above = re.compile(
        rb'(#\s*include\s*")%b/([^"]*)' % re.escape(bytes(root).rpartition(b"/")[2])
    )

    def from_the_root(match: re.Match[bytes]) -> bytes:
        path = Path(match[2].decode("latin-1"))
        is_from_above = path in code and Path(root.name, path) not in code
        if proto := protos.named(library, Path(), f"{root.name}/{path}"):
            is_from_above = proto.parent == path.parent
        return match[1] + match[2] if is_from_above else match[0]

    code = {
        path: from_above.sub(from_the_root, source)
        for path, source in code.items()
        if library.real(path) == path
    }
    rewritten, notes = cpp.rewrite(code, in_ops)
    for path, source in (code | rewritten).items():
        library.changes.write(path, source)
    return [each for each in notes if in_ops is None or each.path in in_ops]


def _move_build_files_in_the_way(survey: Survey) -> None:
    """A rule cannot name a file of another package."""
    library, folder = survey.library, new_build.folder_for(survey)
    used = [
        *survey.for_new_rules,
        *(x for each in survey.targets for x in each.files),
    ]
    recipes = {each.recipe for each in survey.targets}
    for path in (each for each in library.files if each.name in BUILD_FILE_NAMES):
        is_between = folder in path.parent.parents and any(path.parent in x.parents for x in used)
        is_ours = b"custom_op(" in library.read(path) or b"build_pip_pkg" in library.read(path)
        if (is_between or path in recipes) and not (
            is_ours or library.changes.exists(BACKUP / path)
        ):
            library.back_up(path)


def _linked_libraries(survey: Survey) -> list[Note]:
    message = (
        "It links -l{}, which must then be on each machine that builds. To have the build provide "
        "it, take it from cc-packages."
    )
    found = {name: each.recipe for each in survey.targets for name in each.machines_libraries()}
    return [Note(recipe, 1, message.format(name)) for name, recipe in found.items() if recipe]


def _change_rules(survey: Survey, has_backend: bool) -> list[Note]:
    library, changes = survey.library, survey.library.changes
    # //a/b is short for //a/b:b.
    shipped = [
        x if ":" in x else f"{x}:{x.rpartition('/')[2]}"
        for x in old_build.mend_shipping_rule(changes)
    ]
    labels, notes = (
        survey.labels,
        old_build.mend(library, survey.repositories) if survey.labels else [],
    )
    if survey.targets:
        _move_build_files_in_the_way(survey)
        protos.remove_old_cpp(library, {x for each in survey.targets for x in each.protos})
        labels = [*labels, *new_build.write(survey, has_backend=has_backend)]
        notes += _linked_libraries(survey)
    else:
        new_build.remove(changes, survey.earlier_rules)
    earlier = {new_build.label_of(each.file.parent, each.name) for each in survey.earlier_rules}
    added, dropped = [each for each in labels if each not in shipped], sorted(earlier - {*labels})
    if added or dropped:
        change_shipped(changes, add=added, drop=dropped)
    return notes


def _keep_from_being_ignored(changes: Changes) -> None:
    """Many libraries ignore a .bazelrc or a Makefile, as their old build wrote those."""
    text = (changes.read(".gitignore") or b"").decode("utf-8-sig", "replace")
    ignored = pathspec.GitIgnoreSpec.from_lines(text.splitlines())
    for path in sorted(filter(ignored.match_file, changes.written)):
        changes.append(".gitignore", f"!/{glob.escape(path.as_posix())}\n")


def port(survey: Survey, *, has_backend: bool) -> list[Note]:
    """Ports a library in a project. `has_backend` says whether that packs its Python itself."""
    library = survey.library
    in_ops = {library.real(file) for each in survey.all_targets for file in each.files}
    notes = [*rewrite_cpp(library, in_ops), *upgrade(survey)]
    notes += _change_rules(survey, has_backend)
    _keep_from_being_ignored(library.changes)
    notes += [*survey.notes, *survey.modules.notes]
    return sorted(set(notes), key=lambda note: (note.path, note.line, note.message))
