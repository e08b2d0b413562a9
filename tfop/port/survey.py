"""Works out what an old library builds, where its Python expects that, and what the wheel ships."""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection
from pathlib import Path

from tfop.port import marks, new_package, old_build, placing
from tfop.port.cpp import Note
from tfop.port.grouping import Includes
from tfop.port.library import BACKUP, OldLibrary, is_test
from tfop.port.python.loads import Load, loads_of
from tfop.port.python.modules import Modules
from tfop.port.python.shipping import Shipping
from tfop.port.python.tests import op_tests
from tfop.port.recipes import bazel, stated
from tfop.port.recipes.starlark_files import Packages
from tfop.port.recipes.targets import Target, stem_of
from tfop.project import Project
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import Workspace

_UNBUILT = "No recipe builds its ops, and no module loads them. The port leaves them out."
_UNKNOWN = "The port cannot tell which op library this loads. Set `library` in a BUILD file."


def _name_of_root(root: Path) -> str:
    name = re.sub(r"\W+", "_", root.name, flags=re.ASCII).strip("_")
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"op_{name}"


class Survey:
    def __init__(
        self, library: OldLibrary, repositories: Collection[str], *, may_run: bool
    ) -> None:
        """`repositories` holds those that the new WORKSPACE file defines."""
        self.library, self._repositories = library, repositories
        self.notes: list[Note] = []
        self.unread: list[Path] = []  # These recipes would have to run.
        self._originals, project = library.originals(), Project(library.changes.root)
        root_name = (project.exists and project.config.root_package) or _name_of_root(project.root)
        self.modules = Modules(library, root_name)
        self._loads = self._find_loads()
        self.loaders = self._find_loaders()
        self.shipping = Shipping(library, self.modules, self._root_package(project, root_name))
        for loader in sorted(self.loaders):
            self.shipping.mend_packages(loader)

        self.earlier_rules = self._earlier_rules()
        authors = Packages(library.contents())
        earlier = [each.file.with_name(each.name) for each in self.earlier_rules]
        built = bazel.custom_ops(authors, but=earlier)
        declared = Workspace(project.root).declared()
        self.names_taken = {name for package, name in declared if package / name not in earlier}
        self._bazel = Packages(old_build.mended_files(library, self._originals))
        self.targets = self._find_targets(built, may_run)
        includes = Includes(library)
        for target in (*self.targets, *built):
            includes.complete(target)
        self.all_targets = [*self.targets, *(each for each in built if each.output.suffix)]
        self.new_paths: dict[Load, Path] = {}
        self.labels = self._place(built)  # The old BUILD files stay if these labels ship the ops.

        loading = {load.module for load in self._loads}
        self.shipped = (
            self.shipping.modules_for(self.loaders & set(self.modules.files)) | self.loaders
        )
        libraries = [each.output for each in self.all_targets]
        ops = library.ops_of(x for each in self.all_targets for x in each.sources)
        self.tests = op_tests(self.modules, loading, libraries, ops) if ops else []
        settings = [
            x
            for x in self.modules.files
            if x.name == "conftest.py" and any(x.parent in t.parents for t in self.tests)
        ]
        self.needed_by_tests = self.modules.closure([*self.tests, *settings])

    def _find_loads(self) -> list[Load]:
        found = {}
        for module in self.modules.files:
            if re.search(rb"load(_op)?_library", self.modules.text(module)):
                source = self.modules.as_python3(module) or b""
                found[module] = loads_of(self.library.changes.root, module, source)
        # An earlier port wrote a package, as it found no module that loads the ops.
        written = [each for each in found if new_package.is_unedited(self.modules.text(each))]
        if any(found[each] and not is_test(each) for each in found.keys() - written):
            for module in written if self.library.path == Path() else []:
                self.library.changes.remove(module)
                del found[module]
        return [load for loads in found.values() for load in loads]

    def _find_loaders(self) -> set[Path]:
        """A test is none. Nor is a script, if a module that others import loads the library."""
        imported = set().union(*map(self.modules.imported_by, self.modules.files))
        loads = [each for each in self._loads if not is_test(each.module)]
        sure = [x for x in loads if x.module in imported or x.module.name == "__init__.py"]
        names = {name for each in sure for name in each.names}
        scripts = (x for x in loads if not sure or (x.names and names.isdisjoint(x.names)))
        return {each.module for each in (*sure, *scripts)}

    def _root_package(self, project: Project, name: str) -> str:
        if project.exists:
            return project.config.root_package
        exists, modules = self.library.changes.exists, self.modules
        if any(map(exists, ("setup.py", "setup.cfg", name))):
            return ""
        users = (
            x for each in modules.files for x in modules.imports(each) if x.file in self.loaders
        )
        if any(each.name.partition(".")[0] == name != each.written for each in users):
            return name
        is_used = modules.imported_by(Path("__init__.py")) or Path() in (
            x.parent for x in self.loaders
        )
        return name if exists("__init__.py") and is_used else ""

    def _earlier_rules(self) -> list[marks.MarkedRule]:
        """A rule whose recipe is gone cannot be bettered, and so counts as the author's."""
        files = (path for path in self.library.files if path.name in BUILD_FILE_NAMES)
        rules = (x for path in files for x in marks.unedited_rules(path, self.library.read(path)))
        return [x for x in rules if not x.recipe or x.recipe in self._originals]

    def _usable(self, targets: list[Target], built: list[Target]) -> list[Target]:
        """Keeps the op libraries. Of several with one name, it keeps that which has the most."""
        summaries = self.library.summaries
        best: dict[object, Target] = {}
        taken = {source for each in built for source in each.sources}

        def worth(target: Target) -> tuple[bool, bool, int]:
            is_bazels = bool(target.recipe and target.recipe.name in BUILD_FILE_NAMES)
            return all(each in summaries for each in target.sources), is_bazels, len(target.sources)

        for target in sorted(targets, key=worth, reverse=True):
            present = [each for each in target.sources if each in summaries]
            of_ops = [each for each in present if summaries[each].ops]
            if of_ops and taken.isdisjoint(of_ops) and target.output.suffix != ".a":
                key = stem_of(target.output.name), frozenset(self.library.ops_of(of_ops))
                if best.setdefault(key, target) is target:
                    self._note_missing(
                        [each for each in target.sources if each not in present], target
                    )
                    target.sources = present
        return sorted(best.values(), key=lambda each: each.output)

    def _note_missing(self, sources: list[Path], target: Target) -> None:
        for source in sources:
            message = f"It builds {source}, which does not exist. The port leaves that out."
            self.notes.append(Note(target.recipe or source, 1, message))

    def _rehearsed(self) -> list[Target]:
        targets, headers = stated.rehearse(Project(self.library.changes.root), self._originals)
        for target in targets:
            files = list(self.library.summaries.values())
            for path, content in headers.items():
                folder = target.recipe.parent if target.recipe else Path()
                if (
                    any(path.name in each.includes for each in files)
                    and path.parent in target.include_folders
                ):
                    # A build folder is no place for a source, and git may ignore it.
                    home = folder / "configured" / path.name
                    target.include_folders.insert(0, home.parent)
                    if not self.library.changes.exists(home):
                        self.library.add(home, content)
        return targets

    def _find_targets(self, built: list[Target], may_run: bool) -> list[Target]:
        def unbuilt(targets: list[Target]) -> list[Path]:
            files = {x for each in (*targets, *built) for x in (*each.sources, *each.headers)}
            ops = set(self.library.ops_of(files & self.library.summaries.keys()))
            found = [each for each in self.library.op_sources() if each not in files]
            is_needed = set(self.library.ops_of(found)) - ops
            return (
                [x for x in found if not ops.intersection(self.library.ops_of([x]))]
                if is_needed
                else []
            )

        def unmatched(targets: list[Target]) -> list[Load]:
            return [
                x
                for x, found in placing.match(self._loads, [*targets, *built]).items()
                if not found
            ]

        candidates = bazel.libraries_of(self._bazel, self._repositories)
        targets = self._usable(candidates, built)
        if unbuilt(targets) and (not targets or unmatched(targets)):
            if may_run:
                targets = self._usable([*candidates, *self._rehearsed()], built)
            else:
                self.unread = stated.recipes_among(self._originals)
        users = placing.wanted_paths(unmatched(targets))
        if (sources := unbuilt(targets)) and (users or not targets):
            users = users or {new_package.library_for(self.library, sources): []}
            targets += Includes(self.library).guess(sources, users)
        for source in unbuilt(targets):
            if self.library.summaries[source].ops:
                self.notes.append(
                    Note(
                        source,
                        1,
                        _UNBUILT,
                    )
                )
        return targets

    def _place(self, built: list[Target]) -> list[str] | None:
        matches = placing.match(self._loads, [*self.targets, *built])
        stated_outputs = [each.output for each in self.targets]
        has_loaders = bool(self.loaders)
        for target in list(self.targets):
            loads = [x for x in matches if target in matches[x] and x.module in self.loaders]
            if loads:
                first = min(
                    loads, key=lambda x: (not x.path, x.module.parent != target.output.parent)
                )
                target.output = placing.home_of(self.library, self.shipping, target, first)
            elif has_loaders and self.library.path == Path() and any(matches.values()):
                self.targets.remove(target)
                self.all_targets.remove(target)
            else:
                self.loaders.add(new_package.write(self.library, target))
        for load, targets in matches.items():
            if len(targets) == 1 and targets[0] in self.all_targets:
                if load.path != targets[0].output:
                    self.new_paths[load] = targets[0].output
            elif not targets and load.module in self.loaders:
                message = _UNKNOWN
                self.notes.append(Note(load.module, load.expression.lineno, message))
        self.loaders -= {x.module for x in matches} - {x.module for x in matches if matches[x]}

        recipes = [each.recipe for each in self.targets]
        if not all(
            x and x.name in BUILD_FILE_NAMES and not self.library.changes.exists(BACKUP / x)
            for x in recipes
        ):
            return None
        if not set(stated_outputs) >= (wanted := {each.output for each in self.targets}):
            return None
        tops = filter(None, map(self.shipping.top_of, self.loaders))
        wanted |= self.loaders | {top / "__init__.py" for top in tops}
        return bazel.labels_that_ship(
            self._bazel, wanted if self.targets else set(), self._repositories
        )

    @property
    def needs_cuda(self) -> bool:
        """Whether an op library cannot be built, or has no op, without its CUDA sources."""
        summaries = self.library.summaries
        for target in self.all_targets:
            for_nvcc = set(filter(self.library.is_for_nvcc, target.sources))
            others = {*target.sources} - for_nvcc
            has_cuda = for_nvcc or any(summaries[each].includes_cuda for each in others)
            if self.library.ops_of(for_nvcc) or (
                has_cuda and any(summaries[x].always_needs_cuda for x in others)
            ):
                return True
        return False
