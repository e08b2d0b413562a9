"""`port`: joins the porting of a library to the making of its project."""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

from tfop.base import system
from tfop.base.changes import Changes, exclusive, undo_killed_change
from tfop.base.errors import UserError
from tfop.environments.known_good import name_of
from tfop.port import old_build_system, old_requirements, proof, steps, verdicts
from tfop.port.cpp import Note
from tfop.port.library import BACKUP, OldLibrary
from tfop.port.old_build_system import Repositories
from tfop.port.survey import Survey
from tfop.project import Project, config, pin
from tfop.scaffold import create
from tfop.scaffold.pyproject_edits import editing

_OWN_ROOT = ("WORKSPACE", "WORKSPACE.bazel", "setup.py", "pyproject.toml", ".git")


def _project_of(path: Path) -> Project | None:
    """A library that has its own root is in no project, wherever it lies."""
    for folder in (path, *path.parents):
        if Project(folder).exists:
            return Project(folder)
        if any((folder / name).exists() for name in _OWN_ROOT):
            break
    return None


def _lift_pins(changes: Changes) -> None:
    if not changes.exists("pyproject.toml"):
        return
    with editing(changes) as document:
        for table, key in [("project", "dependencies"), ("build-system", "requires")]:
            listed = config.strings(config.table(document, table).get(key, []), key)
            for index, each in reversed(list(enumerate(listed))):
                if not (new := old_requirements.lifted(each)):
                    del listed[index]
                elif new != each:
                    listed[index] = new


def _add_settings(survey: Survey) -> None:
    library, changes = survey.library, survey.library.changes
    needed = survey.modules.closure(survey.loaders & set(survey.modules.files))
    files = ["pyproject.toml", "setup.cfg", "setup.py"]
    stated = re.sub(rb"#.*", b"", b"\n".join(changes.read(name) or b"" for name in files))
    stated += changes.read("requirements.txt") or b"" if b"requirements.txt" in stated else b""
    names = set(map(name_of, re.findall(r"[\w.-]+", stated.decode(errors="replace"))))
    with editing(changes) as document:
        settings = document["tool"]["tfop"]
        wanted = {
            "dependencies": old_requirements.imported_by(library, needed, at_once=True),
            "test-dependencies": old_requirements.imported_by(library, survey.needed_by_tests),
            "cc-packages": sorted({x for each in survey.targets for x in each.packages()}),
        }
        for key, found in wanted.items():
            if new := [each for each in found if name_of(each) not in names]:
                settings[key] = [*settings.get(key, []), *new]
                names.update(map(name_of, new))
        if survey.shipping.root_package:
            settings["root-package"] = survey.shipping.root_package
        if survey.needs_cuda:
            settings["needs-cuda"] = True


def _plan(
    changes: Changes, path: Path, tool: str | None, *, may_run: bool
) -> tuple[Survey | None, list[Note], list[str]]:
    library = OldLibrary(changes, path.relative_to(changes.root))
    project = Project(changes.root)
    if not project.exists and path.is_file():
        return None, steps.rewrite_cpp(library), ["To build it too, port it in a project's folder."]
    if not library.op_sources():
        if path.is_file():
            return None, steps.rewrite_cpp(library), []
        raise UserError(f"No C++ source in {path} registers an op. Name the library's top folder.")
    repositories, messages = Repositories.of(changes), list[str]()
    survey = Survey(library, repositories.names, may_run=may_run)
    if project.exists:
        has_backend = bool(project.config.build_backend)
    else:
        kept = old_build_system.remove(
            library, repositories, keeps_build_files=bool(survey.labels), may_run=may_run
        )
        survey.unread += [each for each in kept.unread if each not in survey.unread]
        _lift_pins(changes)
        has_backend, messages = create.adopt(changes, pin.choose(tool), **vars(kept.metadata))
        for name, text in kept.additions.items():
            changes.append(name, text)
    # A setup.py that compiled may have packed the library alone.
    is_packed = (
        has_backend
        and not changes.exists(BACKUP / "setup.py")
        and Path("setup.py") not in changes.moved
    )
    notes = steps.port(survey, has_backend=is_packed)
    if survey.all_targets:
        _add_settings(survey)
    return survey, notes, messages


def _command(root: Path, command: str) -> str:
    enter = "" if root == Path.cwd() else f"cd {shlex.quote(os.path.relpath(root))} && "
    return enter + command


def _prove(survey: Survey, path: Path, notes: list[Note]) -> None:
    project = Project(survey.library.changes.root).with_sdk()
    check = proof.Proof(project, survey)
    results = check.run()
    lines = ["", verdicts.table(results), "", *_note_lines(project.root, notes)]
    again = f"tfop port {shlex.quote(os.path.relpath(path))} --write"
    mend = f"{os.path.relpath(check.log)} has the whole output. Mend the cause, and run: {again}"
    if all(each.is_essential or each.is_empty for each in results):
        lines.append("No test of the ops has run, so nothing has checked their results.")
    has_cuda = any(
        survey.library.is_for_nvcc(x) for each in survey.all_targets for x in each.sources
    )
    if has_cuda and "CUDA" not in results[0].detail and results[0].passed:
        lines.append(f"Its CUDA sources are not compiled. To try them, run: TF_NEED_CUDA=1 {again}")
    print(*lines, sep="\n", file=sys.stderr)
    if any(each.is_essential and not each.passed for each in results):
        raise UserError(f"The ops do not load yet. {mend}")
    _refuse_wrong_results(notes)
    install = f"Next: {_command(project.root, 'pip install .')}"
    is_done = all(each.passed for each in results)
    print(install if is_done else f"The ops load, but tests fail. {mend}", file=sys.stderr)


def _note_lines(root: Path, notes: list[Note]) -> list[str]:
    def shown(path: Path) -> str:
        return os.path.relpath(
            root / BACKUP / path if (root / BACKUP / path).is_file() else root / path
        )

    return [f"{shown(each.path)}:{each.line}: {each.message}" for each in notes]


def _refuse_wrong_results(notes: list[Note]) -> None:
    if lines := [f"{each.path}:{each.line}" for each in notes if each.fails_the_port]:
        raise UserError(f"The ops could give wrong results. Mend {', '.join(lines)}.")


def run(_: Project, path: Path, write: bool, no_check: bool, tool: str | None) -> None:
    whole = path.expanduser().resolve()
    undo_killed_change(whole)
    if not whole.exists():
        raise UserError(f"{path} does not exist. Name an op library's folder, or a C++ source.")
    project = _project_of(whole)
    root = project.root if project else whole if whole.is_dir() else whole.parent
    if project and project.holds_tool and whole == root:
        raise UserError("This folder holds tfop itself. Name the folder of the old library.")
    with exclusive(root):
        changes = Changes(root)
        survey, notes, messages = _plan(changes, whole, tool, may_run=write and system.IS_LINUX)
        changes.show()
        if write and changes:
            changes.apply()

    lines = []
    if survey and survey.unread:
        lines.append(
            f"Some of this diff is a guess. With --write, the port takes the facts from "
            f"{', '.join(map(str, survey.unread))}, which it runs in a copy with no compiler."
        )
    if not changes:
        lines.append("There is nothing to change.")
    elif not write:
        lines.append("Nothing was changed. To apply this diff, pass --write.")
    else:
        if changes.moved:
            lines.append(f"The files that tfop replaces are in {BACKUP}/. A later port reads them.")
        lines += [f"Wrote {len(changes.written)} files.", *messages]
    if survey and survey.all_targets and write and not no_check:
        print(*lines, sep="\n", file=sys.stderr)
        _prove(survey, whole, notes)
        return
    if no_check and write and changes:
        lines.append(
            "Nothing has been built. To see what works, run this again without --no-check."
        )
    print(*_note_lines(root, notes), *lines, sep="\n", file=sys.stderr)
    _refuse_wrong_results(notes)
