"""`init`: makes a copy of the template the author's project."""

from __future__ import annotations

import copy
import os
import re
from pathlib import Path

from tfop.base.changes import Changes, exclusive
from tfop.base.errors import UserError
from tfop.environments.cc_packages import LOCK_FILE
from tfop.project import Project, config
from tfop.project.shipping import change_shipped
from tfop.scaffold import names
from tfop.scaffold.released import EXAMPLES
from tfop.scaffold.rendering import render

# They describe and test the template, and not the author's project.
_REPLACED = (
    ".github/workflows/nightly.yml",
    "README.md",
    "docs/architecture.md",
    "portable/tests",
    "tests",
    "tool",
)
_BENCHMARKS_PAGE = "docs/reference/benchmarks.md"
_EXAMPLE_SETTINGS = {"cc-packages": '["libutf8proc", "zstd"]', "test-dependencies": '["zstandard"]'}
_KEPT_IN = Path(".before-init")
# The Makefile's targets for the examples, and their line of help.
_EXAMPLE_TARGETS = rb"(?m)^\r?\n(bench|op|test_zero_out):.*\n(\t.*\n)*|^\t@echo 'make bench .*\n"


def _parses_as(text: str, expected: object) -> bool:
    try:
        return config.parse(text) == expected
    except UserError:
        return False


def _pyproject(project: Project, name: str, namespace: str, dropped: dict[str, str]) -> bytes:
    """Edits the text, as tomlkit is not installed yet, and checks the result by parsing it."""
    expected = copy.deepcopy(project.config.document)
    config.table(expected, "project")
    expected.setdefault("project", {})["name"] = name
    expected.setdefault("tool", {}).setdefault("tfop", {})["op-namespace"] = namespace

    original = project.pyproject.read_bytes().decode("utf-8-sig")
    text = re.sub(
        r"""(?ms)^(\s*\[\s*project\s*\].*?^\s*["']?name["']?\s*=\s*)("[^"]*"|'[^']*')""",
        rf'\g<1>"{name}"',
        original.replace("\r\n", "\n"),
        count=1,
    )
    text = re.sub(r"(?m)^\s*op-namespace\s*=.*", "", text)
    for key, value in dropped.items():
        expected["tool"]["tfop"][key] = []
        text = text.replace(f"{key} = {value}", f"{key} = []")
    setting = f'# `new` names its ops {namespace}>MyOp.\nop-namespace = "{namespace}"\n'
    text, found = re.subn(r"(?m)^\s*\[\s*tool\s*\.\s*tfop\s*\].*\n", rf"\g<0>{setting}", text)
    text += "" if found else f"\n[tool.tfop]\n{setting}"
    if not _parses_as(text, expected):
        raise UserError(
            'init cannot edit pyproject.toml as it is written. Give `name = "..."` a line of its '
            "own under [project], and put [tool.tfop] on a line of its own."
        )
    return (text.replace("\n", "\r\n") if "\r\n" in original else text).encode()


def init(project: Project, name: str, namespace: str | None, keep_examples: bool) -> None:
    names.check_distribution(name)
    namespace, root = names.namespace_of(name, namespace), project.root
    with exclusive(root):
        if project.is_thin or project.config.op_namespace:
            raise UserError(
                "This is a project already, so create or init has run. To rename it, edit name "
                "and op-namespace in pyproject.toml."
            )
        if os.path.lexists(root / _KEPT_IN):
            raise UserError(f"{_KEPT_IN} holds files from an earlier init. Move it away.")
        changes = Changes(root)
        written = project.pyproject.read_bytes()
        dropped = {
            key: value
            for key, value in _EXAMPLE_SETTINGS.items()
            if not keep_examples and f"\n{key} = {value}".encode() in written
        }
        changes.write("pyproject.toml", _pyproject(project, name, namespace, dropped))
        leaving = [*_REPLACED, *([] if keep_examples else [*EXAMPLES, _BENCHMARKS_PAGE])]
        leaving += [LOCK_FILE] * ("cc-packages" in dropped)
        if not keep_examples:
            change_shipped(changes, drop=EXAMPLES)
            makefile = re.sub(_EXAMPLE_TARGETS, b"", (root / "Makefile").read_bytes())
            changes.write("Makefile", re.sub(rb" (bench|op test_zero_out)(?= \w)", b"", makefile))
        leaving = [path for path in leaving if os.path.lexists(root / path)]
        for path in leaving:
            changes.move(path, _KEPT_IN / path)
        for path, content in render("init", name=name, namespace=namespace).items():
            changes.write(path, content)
        changes.apply()

    print(f"This is now the project {name}, and its ops will be named {namespace}>MyOp.")
    print(f"Moved to {_KEPT_IN}/, which git ignores and you may delete: {', '.join(leaving)}")
    print("Wrote README.md and tests/test_wheel.py. Next: python -m tfop new my_op")
