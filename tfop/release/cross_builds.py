"""Builds the libraries of a finished Linux build again, for another system."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from tfop.base.files import copy_files, is_elf
from tfop.base.process import run
from tfop.project import Project
from tfop.project.contents import Contents, library_of, links_cc_packages
from tfop.project.folders import build_file_in
from tfop.project.packages import OTHER_LIBRARIES
from tfop.release.platforms import Platform, no_shared_libraries, refuse_native_ops


def _linked_libraries(build: Contents, platform: Platform) -> dict[Path, Path]:
    """Maps each library that ships to the one that the linker writes."""
    ops = [library_of(record) for record in build.records()]
    linked = {path: path.with_name(f"{path.stem}_unchecked.so") for path in ops}
    linked |= {path: path for path in build.files if any(map(path.match, OTHER_LIBRARIES))}
    others = [path for path, source in build.files.items() if path not in linked and is_elf(source)]
    uses_packages = (p for p in linked if links_cc_packages(build.files[p]))
    if foreign := [*others, *build.dependencies, *uses_packages]:
        raise no_shared_libraries(
            f"The wheel holds or needs the library {foreign[0].name}", platform
        )
    return linked


def _label(root: Path, path: Path) -> str:
    package = next(folder for folder in path.parents if build_file_in(root / folder))
    return f"//{'/'.join(package.parts)}:{path.relative_to(package)}"


def cross_build(
    project: Project, bazel: list[str], build: Contents, platform: Platform, work: Path
) -> Contents:
    """`bazel` is the command that made `build`. Its records serve, as the sources are the same."""
    refuse_native_ops([platform], [path.name for path in build.builds_of("native")])
    linked = _linked_libraries(build, platform)
    run(
        [
            *(*bazel, f"--config={platform.config}", "--linkopt=-s"),
            *(_label(project.root, path) for path in linked.values()),
        ],
        f"The build for {platform.name} fails, so nothing was written. Mend the op, or leave "
        "that platform out.",
        cwd=project.root,
        quiet=True,
    )
    suffix = platform.config.partition("_")[0]
    (outputs,) = work.glob(f"bazel/execroot/*/bazel-out/*-opt-{suffix}/bin")
    folder = work / "builds" / f"{build.tensorflows[0].version}-{platform.name}"
    copy_files({path: outputs / made for path, made in linked.items()}, folder)
    return replace(build, files=build.files | {path: folder / path for path in linked})
