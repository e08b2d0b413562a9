"""Running one op's tests without Bazel."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import QUIET_TENSORFLOW, has_module, run, search_path
from tfop.build.building import build_in_copy, build_in_place, current_settings
from tfop.build.cache import Cache
from tfop.build.cuda import SIMULATED_GPU
from tfop.build.debugging import sanitizer_variables, simulation_variables
from tfop.environments import tools
from tfop.project import Project
from tfop.project.folders import holds_sources, ignored_folders, walk
from tfop.project.settings import Settings
from tfop.project.targets import Op, with_dependencies


@dataclass(frozen=True)
class ReadyTest:
    op: Op
    file: Path
    command: list[str]
    variables: dict[str, str]


def _link_the_rest(root: Path, built: Path) -> None:
    """Any module of the author's may load the library, and read any file beside it."""
    ignored = ignored_folders(root)
    for folder, names in walk(root, lambda each: holds_sources(each) and each not in ignored):
        (built / folder.relative_to(root)).mkdir(exist_ok=True)
        for path in (folder.relative_to(root) / name for name in names):
            if (root / path).exists() and not (built / path).exists():
                (built / path).symlink_to(root / path)


@contextmanager
def ready_test(
    project: Project, name: str, settings: Settings, config: str | None
) -> Iterator[ReadyTest]:
    root = project.root
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, "built") if config else root
        if config:
            op = build_in_copy(project, name, settings, config, built)
        else:
            op = build_in_place(project, name, settings)
        if not (root / (test := op.test_of(name))).exists():
            message = f"The custom_op {name} has no test. Write it in {test}."
            if op.own_library:
                message += " To run tests that lie elsewhere, use `pytest`."
            raise UserError(message)
        if not has_module(settings.python, "cloudpickle"):
            tools.copy_for_tests(Path(scratch))
        ops = with_dependencies([op])
        folders = [built / each.import_root(root).relative_to(root) for each in ops]
        variables = search_path(*folders, built, root, project.sdk, Path(scratch))
        variables |= sanitizer_variables(project.sdk, [built / each.library for each in ops])
        if config == SIMULATED_GPU:
            variables |= simulation_variables(project.sdk, Cache.of_project(project))
        runner = project.sdk / "tfop/testing/run_test_file.py"
        command = [runner, root / test]
        if config and op.own_library:
            _link_the_rest(root, built)
            command = [
                project.sdk / "tf/private/run_in_copy.py",
                built,
                op.library,
                runner,
                test,
            ]
        yield ReadyTest(op, test, [settings.python, *map(str, command)], variables)


def run_snapshot_script(project: Project, settings: Settings, op: Op, *options: str) -> None:
    library, snapshot = op.library, op.snapshot
    folders = [each.import_root(project.root) for each in with_dependencies([op])]
    command = [settings.python, "-m", "tfop.testing.snapshot", str(library), str(snapshot)]
    variables = search_path(*folders, project.sdk) | QUIET_TENSORFLOW
    variables |= sanitizer_variables(project.sdk, [project.root / library])
    run([*command, *options], f"The ops do not match {snapshot}.", cwd=project.root, env=variables)


def run_test(project: Project, name: str, config: str | None = None) -> None:
    settings = current_settings(project)
    failure = None  # It waits, so that the snapshot is compared too.
    with ready_test(project, name, settings, config) as test:
        try:
            run(test.command, f"{test.file} failed.", env=test.variables)
        except UserError as error:
            failure = error
    if not config and (project.root / test.op.snapshot).exists():
        run_snapshot_script(project, settings, test.op)
    if failure:
        raise failure
