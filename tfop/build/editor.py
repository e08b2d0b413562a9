"""`compile-commands`: writes compile_commands.json, which clangd and most editors read."""

from __future__ import annotations

import json
import sys
from contextlib import suppress

from tfop.base.errors import UserError
from tfop.base.files import locked, replacing
from tfop.build.building import current_settings
from tfop.build.compiler import Compiler
from tfop.project import Project
from tfop.project.build_file import NeedsBazel
from tfop.project.ops import Workspace
from tfop.project.targets import Op, abi_of

_MARK = "-DTFOP_EDITOR"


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
        # Not make's own folder, as `make clean` would take the headers away.
        compiler = Compiler(project, settings, project.state / "editor", abi_of(ops))
    portable = compiler.portable
    entries = [
        {"directory": str(root), "file": str(root / source), "arguments": [*command, _MARK]}
        for op in [*ops, *portable.parts(portable.adapters)]
        for source, command in compiler.commands_for_editors(op).items()
    ]
    with replacing(database) as partial:
        partial.write_text(json.dumps(entries, indent=2) + "\n")
    print(f"Wrote {database.name}, with {len(entries)} files. Run this again after a BUILD edit.")
