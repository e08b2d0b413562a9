"""Works out what an old library builds, where its Python expects that, and what the wheel ships."""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection
from pathlib import Path

from tfop.port import marks, new_package, old_build, placing, protos
from tfop.port.cpp import Note
from tfop.port.finding import Finder
from tfop.port.library import OldLibrary, is_test
from tfop.port.python.loads import Load, loads_of
from tfop.port.python.modules import Modules
from tfop.port.python.shipping import Shipping
from tfop.port.python.tests import op_tests
from tfop.port.recipes import bazel
from tfop.port.recipes.starlark_files import Packages
from tfop.port.recipes.targets import Target
from tfop.project import Project
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import Workspace

_UNUSED = "It builds {}, which no module loads. The port leaves that out."
_UNKNOWN = "The port cannot tell which op library this loads. Set `library` in a BUILD file."


def _name_of_root(root: Path) -> str:
    name = re.sub(r"\W+", "_", root.name, flags=re.ASCII).strip("_")
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"op_{name}"


class Survey:
    def __init__(
        self, library: OldLibrary, repositories: Collection[str], *, may_run: bool
    ) -> None:
        """`repositories` holds those that the new WORKSPACE file defines."""
        self.library, self.repositories = library, repositories
        originals, project = library.originals(), Project(library.changes.root)
        root_name = (project.exists and project.config.root_package) or _name_of_root(project.root)
        if may_run and library.protos:
            protos.write_python(library)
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
        self._bazel = Packages(old_build.mended_files(library, originals))
        finder = Finder(library, self._loads, built)
        of_bazel = bazel.libraries_of(self._bazel, repositories)
        self.targets = finder.targets(of_bazel, originals, may_run=may_run)
        self.notes, self.unread = finder.notes, finder.unread
        self.all_targets = [*self.targets, *(each for each in built if each.output.suffix)]
        self.new_paths: dict[Load, Path] = {}
        self.unserved: list[Load] = []  # No library is built for these.
        stated_outputs = {each.output for each in self.targets}
        self._place(built)
        self.packed_by_bazel: set[Path | None] = set()
        self.labels = self._keep_old_rules(stated_outputs)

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
        return [x for x in rules if not x.recipe or self.library.changes.exists(x.recipe)]

    def _place(self, built: list[Target]) -> None:
        matches = placing.match(self._loads, [*self.targets, *built])
        has_loaders = bool(self.loaders)
        for target in list(self.targets):
            loads = [x for x in matches if target in matches[x] and x.module in self.loaders]
            if loads:
                first = min(
                    loads, key=lambda x: (not x.path, x.module.parent != target.output.parent)
                )
                target.output = placing.home_of(self.library, self.shipping, target, first)
            elif (
                has_loaders
                and self.library.path == Path()
                and not any(target in x for x in matches.values())
            ):
                self.targets.remove(target)
                self.all_targets.remove(target)
                self.notes.append(
                    Note(target.recipe or target.sources[0], 1, _UNUSED.format(target.output.name))
                )
            else:
                self.loaders.add(new_package.write(self.library, target))
        for load, targets in matches.items():
            if len(targets) == 1 and targets[0] in self.all_targets:
                if load.expression and load.path != targets[0].output:
                    self.new_paths[load] = targets[0].output
            elif not targets and load.module in self.loaders:
                self.notes.append(Note(load.module, load.line, _UNKNOWN))
                self.unserved.append(load)
        self.loaders -= {x.module for x in matches} - {x.module for x in matches if matches[x]}

    def _keep_old_rules(self, stated_outputs: set[Path]) -> list[str]:
        """Takes out the targets that their BUILD files can still ship, and returns those labels."""
        kept = [
            each
            for each in self.targets
            if each.recipe and each.recipe.name in BUILD_FILE_NAMES
            if self.library.now_at(each.recipe) == each.recipe
            if each.output in stated_outputs and not each.protos
        ]
        others = [each for each in self.targets if each not in kept]
        tops = {self.shipping.top_of(each.output) for each in kept}
        wanted = {each.output for each in kept} | {top / "__init__.py" for top in tops if top}
        wanted |= {each for each in self.loaders if self.shipping.top_of(each) in tops}
        # A new rule could not name a file in one of the packages that stay.
        is_mixed = any(
            self.shipping.top_of(x) in tops - {None} for each in others for x in each.files
        )
        labels = bazel.labels_that_ship(self._bazel, wanted, self.repositories)
        if not labels or is_mixed:
            return []
        self.targets, self.packed_by_bazel = others, tops
        return labels

    @property
    def for_new_rules(self) -> set[Path]:
        """The shipped modules that no old BUILD file ships."""
        return {x for x in self.shipped if self.shipping.top_of(x) not in self.packed_by_bazel}

    @property
    def needs_cuda(self) -> bool:
        """Whether an op library cannot be built, or has no op, without its CUDA sources."""
        summaries = self.library.summaries
        for target in self.all_targets:
            for_nvcc = set(filter(self.library.is_for_nvcc, target.sources))
            others = {*target.sources} - for_nvcc
            has_cuda = for_nvcc or any(summaries[each].includes_cuda for each in others)
            only_there = set(self.library.ops_of(for_nvcc)) - set(self.library.ops_of(others))
            if only_there or (has_cuda and any(summaries[x].always_needs_cuda for x in others)):
                return True
        return False
