"""Building a project's ops: in place, in a copy of their package, or for a wheel."""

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
from tfop.build import installed
from tfop.build.builder import Builder
from tfop.build.cache import Cache
from tfop.build.cuda import SIMULATED_GPU, Cuda
from tfop.environments.workspace import set_up_python
from tfop.project import Project, bazelrc, runtime
from tfop.project.contents import Contents
from tfop.project.op_rules import OTHER_FRAMEWORKS, paths_of
from tfop.project.ops import Workspace, op_folders
from tfop.project.probes import summary
from tfop.project.settings import Settings
from tfop.project.targets import Op, abi_of, with_dependencies
from tfop.project.toolkits import CudaToolkit


def current_settings(project: Project) -> Settings:
    """Returns the configured settings, under those in the environment. Nothing is saved."""
    if not system.IS_LINUX:
        return Settings(sys.executable)
    return project.settings(keep_saved=True, python=partial(set_up_python, project))


def _copied_to(place: Path, probed: Path, root: Path) -> Path:
    """Returns a relative path, which is the same in every project and outlasts the cache."""
    shutil.rmtree(place, ignore_errors=True)
    return shutil.copytree(probed, place, symlinks=True).relative_to(root)


def builder_for(
    project: Project,
    settings: Settings,
    abi: str,
    *,
    config: str | None = None,
    folder: Path | None = None,
) -> Builder:
    """`folder` gets the links through which the compiler finds TensorFlow and CUDA."""
    root, cache, folder = project.root, Cache.of_project(project), folder or project.state / "make"
    sdk, cuda = project.sdk.relative_to(root), None
    if config == SIMULATED_GPU:
        cuda = installed.simulated_cuda(project, sdk, cache, settings)
    elif settings.cuda:
        probed = installed.cuda_folder(project, settings, cache)
        toolkit = CudaToolkit.read(probed)
        cuda = Cuda.of_toolkit(sdk, toolkit, _copied_to(folder / "cuda", probed, root))
    tensorflow = installed.tensorflow(project, settings, abi, cache)
    tensorflow = replace(tensorflow, folder=_copied_to(folder / "tf", tensorflow.folder, root))
    return Builder(project, cache, tensorflow, cuda=cuda, options=bazelrc.read(root, config))


@contextmanager
def _building(
    project: Project, settings: Settings, ops: list[Op], config: str | None = None
) -> Iterator[Builder]:
    with locked(project.state / "make.lock"):
        builder = builder_for(project, settings, abi_of(ops), config=config)
        if system.IS_LINUX:
            toolkit = builder.cuda.toolkit if builder.cuda else None
            print(summary(builder.tensorflow, toolkit, is_simulated=config == SIMULATED_GPU))
        yield builder


def build_in_place(project: Project, name: str, settings: Settings | None = None) -> Op:
    """Puts the library, its record and the loader among the package's sources."""
    root, settings = project.root, settings or current_settings(project)
    op = Workspace(root, cuda=settings.cuda).find(name)
    ops = with_dependencies([op])
    with _building(project, settings, ops) as builder:
        for path, built in builder.package_files(ops).items():
            install_file(built, root / path)
    # The package would still load a library for another framework that an earlier build left.
    for framework in OTHER_FRAMEWORKS.keys() - op.other_libraries.keys():
        library = op.library_for(framework)
        if library not in op.data and runtime.has_copy_for(framework, root / op.package):
            (root / library).unlink(missing_ok=True)
    print(f"Built {op.library}")
    return op


def build_in_copy(project: Project, name: str, settings: Settings, config: str, folder: Path) -> Op:
    """Builds in a copy of the package, as no plain Python could import a sanitized one."""
    root = project.root
    op = Workspace(root, cuda=settings.cuda or config == SIMULATED_GPU).find(name)
    ops = with_dependencies([op])
    files = {path: root / path for each in ops for path in each.package_files(root)}
    with _building(project, settings, ops, config) as builder:
        copy_files(files | builder.package_files(ops), folder)
    return op


def compile_cuda(project: Project, name: str) -> None:
    op = Workspace(project.root, cuda=True).find(name)
    if not op.cuda_srcs:
        raise UserError(f"The custom_op {name} has no cuda_srcs. Run `make {name}_op`.")
    with _building(project, replace(current_settings(project), cuda=True), [op]) as builder:
        for source, compiled in zip(op.cuda_srcs, builder.compile_cuda(op), strict=True):
            path = project.state / "make/out" / source.parent / compiled.name
            install_file(compiled, path)
            print(f"Built {path.relative_to(project.root)}")


def wheel_contents(
    project: Project, name: str | None, settings: Settings | None = None
) -> Contents:
    """Builds one op, or all that BUILD ships."""
    root, settings = project.root, settings or current_settings(project)
    workspace = Workspace(root, cuda=settings.cuda)
    ops = with_dependencies(workspace.shipped() if name is None else [workspace.find(name)])
    with _building(project, settings, ops) as builder:
        files = builder.package_files(ops)
    sources = {path: root / path for op in ops for path in op.package_files(root)}
    # A glob in `data` also finds what an earlier build has left in place.
    return Contents(sources | files, [builder.tensorflow.identity])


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
                for library in paths_of(name, "").others.values():
                    (folder / library).unlink(missing_ok=True)
                record.unlink()
            runtime.remove_from(folder)
