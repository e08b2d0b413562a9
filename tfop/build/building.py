"""Building ops in place, aside, or for a wheel."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.files import copy_files, install_file, locked
from tfop.build.compiler import Compiler
from tfop.build.cuda import SIMULATED_GPU
from tfop.environments.workspace import set_up_python
from tfop.project import Project, runtime
from tfop.project.contents import Contents
from tfop.project.ops import Workspace, op_folders
from tfop.project.probes import summary
from tfop.project.settings import Settings
from tfop.project.targets import Op, abi_of, with_dependencies


def current_settings(project: Project) -> Settings:
    """The configured settings, under those in the environment. Nothing is saved."""
    if not system.IS_LINUX:
        return Settings(sys.executable)
    return project.settings(keep_saved=True, python=partial(set_up_python, project))


@contextmanager
def _compiler(
    project: Project, settings: Settings, ops: list[Op], config: str | None = None
) -> Iterator[Compiler]:
    folder = project.state / "make" / (f"config-{config}" if config else "")
    with locked(project.state / "make.lock"):
        compiler = Compiler(project, settings, folder, abi_of(ops), config)
        if system.IS_LINUX:
            print(summary(compiler.tensorflow, compiler.toolkit, config == SIMULATED_GPU))
        yield compiler


def build_in_place(project: Project, name: str, settings: Settings | None = None) -> Op:
    """Puts the library, its record and the loader among the package's sources."""
    root, settings = project.root, settings or current_settings(project)
    op = Workspace(root, cuda=settings.cuda).find(name)
    ops = with_dependencies([op])
    with _compiler(project, settings, ops) as compiler:
        for path, built in compiler.build(ops).items():
            install_file(built, root / path)
    # Or the package would still load those of an earlier build.
    for kind, library in replace(op, lite=not op.lite, jax=not op.jax).other_libraries.items():
        if library not in op.data and (root / op.package / runtime.entry_module(kind)).exists():
            (root / library).unlink(missing_ok=True)
    print(f"Built {op.library}")
    return op


def build_aside(project: Project, name: str, settings: Settings, config: str, folder: Path) -> Op:
    """Builds in a copy of the package, as no plain Python could import a sanitized one."""
    root = project.root
    op = Workspace(root, cuda=settings.cuda or config == SIMULATED_GPU).find(name)
    ops = with_dependencies([op])
    files = {path: root / path for each in ops for path in each.package_files(root)}
    with _compiler(project, settings, ops, config) as compiler:
        copy_files(files | compiler.build(ops), folder)
    return op


def compile_cuda(project: Project, name: str) -> None:
    op = Workspace(project.root, cuda=True).find(name)
    if not op.cuda_srcs:
        raise UserError(f"The custom_op {name} has no cuda_srcs. Run `make {name}_op`.")
    with _compiler(project, replace(current_settings(project), cuda=True), [op]) as compiler:
        for path in compiler.compile_cuda(op):
            print(f"Built {path.relative_to(project.root)}")


def wheel_contents(
    project: Project, name: str | None, settings: Settings | None = None
) -> Contents:
    """Builds one op, or all that BUILD ships."""
    root, settings = project.root, settings or current_settings(project)
    workspace = Workspace(root, cuda=settings.cuda)
    ops = with_dependencies(workspace.shipped() if name is None else [workspace.find(name)])
    with _compiler(project, settings, ops) as compiler:
        files = compiler.build(ops)
    files |= {path: root / path for op in ops for path in op.package_files(root)}
    return Contents(files, [compiler.tensorflow.identity])


def clean(project: Project) -> None:
    with locked(project.state / "make.lock"):
        shutil.rmtree(project.state / "make", ignore_errors=True)
        for op in Workspace(project.root).outlines():
            if op.own_library and (project.root / op.record).exists():
                runtime.remove_beside(project.root / op.library)
                for path in (op.library, op.record):
                    (project.root / path).unlink(missing_ok=True)
        for folder in op_folders(project.root):
            for record in folder.glob("python/ops/_*_ops.json"):
                record.with_suffix(".so").unlink(missing_ok=True)
                name = record.name[1:].removesuffix("_ops.json")
                for library in Op(name, folder, [], lite=True, jax=True).other_libraries.values():
                    library.unlink(missing_ok=True)
                record.unlink()
            runtime.remove_from(folder)
