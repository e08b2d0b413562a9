"""Finds the op libraries: from the library's recipes, and else from its includes."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tfop.port import new_package, placing
from tfop.port.cpp import Note
from tfop.port.grouping import Includes
from tfop.port.library import OldLibrary
from tfop.port.python.loads import Load
from tfop.port.recipes import stated
from tfop.port.recipes.targets import Target, stem_of
from tfop.project import Project
from tfop.project.folders import BUILD_FILE_NAMES

_CLASH = (
    "It gives the macro {} two values, but a rule has one set of flags. Define it in each source, "
    "or move a source into a cc_library, and take the flags out of the rule."
)
_EXTENSION = (
    "It also builds the module {}, which holds no op. To keep that in the wheel, put its Extension "
    "in the ext_modules of the new setup.py."
)
_UNBUILT = "No recipe builds its ops, and no module loads them. The port leaves them out."


class Finder:
    def __init__(self, library: OldLibrary, loads: list[Load], built: list[Target]) -> None:
        """`built` holds the author's own custom_op rules, which stay as they are."""
        self._library, self._loads, self._built = library, loads, built
        self.notes: list[Note] = []
        self.unread: list[Path] = []  # These recipes would have to run.

    def _usable(self, targets: list[Target]) -> list[Target]:
        """Keeps the op libraries. Of several with one name, it keeps that which has the most."""
        summaries = self._library.summaries
        taken = {source for each in self._built for source in each.sources}

        def worth(target: Target) -> tuple[bool, bool, int]:
            is_bazels = bool(target.recipe and target.recipe.name in BUILD_FILE_NAMES)
            return (
                all(x in summaries or self._library.is_generated(x) for x in target.sources),
                is_bazels,
                len(target.sources),
            )

        best: dict[object, Target] = {}
        for target in sorted(targets, key=worth, reverse=True):
            of_ops = [each for each in target.sources if each in summaries and summaries[each].ops]
            if of_ops and taken.isdisjoint(of_ops) and target.output.suffix != ".a":
                key = stem_of(target.output.name), *self._library.ops_of(of_ops)
                best.setdefault(key, target)
        return sorted(best.values(), key=lambda each: each.output)

    def _unbuilt(self, targets: list[Target]) -> list[Path]:
        """Returns the sources of the ops that none of these has, with any kernels."""
        library = self._library
        files = {x for each in (*targets, *self._built) for x in (*each.sources, *each.headers)}
        ops = set(library.ops_of(files & library.summaries.keys()))
        found = [
            x
            for x in library.op_sources()
            if x not in files and ops.isdisjoint(library.ops_of([x]))
        ]
        return found if library.ops_of(found) else []

    def _unmatched(self, targets: list[Target]) -> list[Load]:
        matches = placing.match(self._loads, [*targets, *self._built])
        return [load for load, found in matches.items() if not found]

    def _rehearsed(self, originals: Mapping[Path, bytes]) -> list[Target]:
        library = self._library
        targets, headers = stated.rehearse(Project(library.changes.root), originals)
        of_ops = {x for each in targets if self._usable([each]) for x in each.sources}
        for each in targets:
            if each.recipe == Path("setup.py") and of_ops.isdisjoint(each.sources):
                name = ".".join(each.output.with_suffix("").parts)
                self.notes.append(Note(each.recipe, 1, _EXTENSION.format(name)))
        included = {name for each in library.summaries.values() for name in each.includes}
        for target in targets:
            for path in (
                x for x in headers if x.name in included and x.parent in target.include_folders
            ):
                # A build folder is no place for a source, and git may ignore it.
                home = (target.recipe or Path()).parent / "configured" / path.name
                target.include_folders.insert(0, home.parent)
                if not library.changes.exists(home):
                    library.add(home, headers[path])
        return targets

    def _drop_missing_sources(self, target: Target) -> None:
        for source in [each for each in target.sources if each not in self._library.summaries]:
            target.sources.remove(source)
            if self._library.is_generated(source):
                continue
            message = f"It builds {source}, which does not exist. The port leaves that out."
            self.notes.append(Note(target.recipe or source, 1, message))

    def targets(
        self, of_bazel: list[Target], originals: Mapping[Path, bytes], *, may_run: bool
    ) -> list[Target]:
        targets = self._usable(of_bazel)
        if self._unbuilt(targets) and (not targets or self._unmatched(targets)):
            if may_run:
                targets = self._usable([*of_bazel, *self._rehearsed(originals)])
            else:
                self.unread = stated.recipes_among(originals)
        includes, users = Includes(self._library), placing.wanted_paths(self._unmatched(targets))
        if (sources := self._unbuilt(targets)) and (users or not targets):
            users = users or {new_package.library_for(self._library, sources): []}
            targets += includes.guess(sources, users, {x for each in targets for x in each.files})
        for target in (*targets, *self._built):
            self._drop_missing_sources(target)
            includes.complete(target)
        for target in targets:
            messages = map(_CLASH.format, target.clashing_macros())
            self.notes += [
                Note(target.recipe or Path(), 1, x, fails_the_port=True) for x in messages
            ]
        unbuilt = (each for each in self._unbuilt(targets) if self._library.summaries[each].ops)
        self.notes += [Note(source, 1, _UNBUILT) for source in unbuilt]
        return targets
