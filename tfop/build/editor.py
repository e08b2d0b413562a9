"""`compile-commands`: writes compile_commands.json, which clangd and most editors read."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import locked, replacing
from tfop.build import portable
from tfop.build.builder import Builder, compilations
from tfop.build.building import builder_for, current_settings
from tfop.build.sdk import Sdk
from tfop.project import Project
from tfop.project.build_file import NeedsBazel
from tfop.project.ops import Workspace
from tfop.project.targets import Op, abi_of

_MARK = "-DTFOP_EDITOR"


def _runtime(sdk: Sdk) -> Op:
    listed = {source for each in portable.ADAPTERS for source in portable.sources_for(sdk, each)}
    sources = [sdk.folder / source for source in sorted(listed)]
    return Op("runtime", sdk.folder / "portable", sources, abi="portable")


def _commands(builder: Builder, op: Op) -> Iterator[tuple[Path, list[str]]]:
    cxx, op = builder.compilers[op.abi].toolchain.cxx, builder.with_protos_compiled(op)
    for target, source in compilations(op):
        yield source, [*cxx, *builder.flags.compile(target, source, op.abi), "-c", str(source)]
    # A CUDA source is read as C++, through the simulated GPU's headers.
    headers = builder.sdk.home / "gpu/simulated/include"
    as_cpp = [f"-I{headers}", f"-include{headers}/tfop_simulated_device.h", "-xc++"]
    as_cpp += ["-DGOOGLE_CUDA=1", "-D__shared__=", "-DTFOP_NOT_REWRITTEN"]
    for source in op.cuda_srcs:
        yield source, [*cxx, *as_cpp, *builder.flags.compile(op, source, op.abi), "-c", str(source)]


def write_compile_commands(project: Project) -> None:
    root = project.root
    database = root / "compile_commands.json"
    if database.exists() and _MARK.encode() not in database.read_bytes():
        raise UserError(f"{database.name} was written by another tool. Move it away.")
    settings = current_settings(project)
    workspace = Workspace(root, cuda=settings.cuda)
    without_deps = Workspace(root, cuda=settings.cuda, ignore_deps=True)
    ops: list[Op] = []
    for _, name in workspace.declared():
        try:
            op = without_deps.find(name)
            with suppress(NeedsBazel):
                op = workspace.find(name)
            ops.append(op)
        except UserError as error:
            print(f"warning: {name} is left out. {error}", file=sys.stderr)
    with locked(project.state / "make.lock"):
        # It is not make's own folder, as `make clean` would take the headers away.
        builder = builder_for(project, settings, abi_of(ops), folder=project.state / "editor")
    entries = [
        {"directory": str(root), "file": str(root / source), "arguments": [*command, _MARK]}
        for op in [*ops, _runtime(builder.sdk)]
        for source, command in _commands(builder, op)
    ]
    with replacing(database) as partial:
        partial.write_text(json.dumps(entries, indent=2) + "\n")
    print(f"Wrote {database.name}, with {len(entries)} files. Run this again after a BUILD edit.")
