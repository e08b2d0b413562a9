"""`make lint`: every linter, on every file of its kind."""

from __future__ import annotations

from tfop.base import process
from tfop.base.errors import UserError
from tfop.environments import linters
from tfop.project import Project
from tfop.project.sources import source_files


def run(project: Project, fix: bool) -> None:
    files = source_files(project.root)

    def matching(*patterns: str) -> list[str]:
        return [f"./{path}" for path in files if any(map(path.match, patterns))]

    python = matching("*.py")
    tests = matching("*_test.py", "conftest.py")
    source = [path for path in python if path not in tests and not path.startswith("./tests/")]
    bazel = matching("BUILD", "*.BUILD", "*.bazel", "*.bzl", "*.bzl.tpl", "WORKSPACE")
    cpp = matching("*.c", "*.cc", "*.cpp", "*.cu", "*.cuh", "*.h")
    has_types = "mypy" in project.config.document.get("tool", {})
    layers = [path for path in matching("tool/pyproject.toml") if project.holds_tool]
    checks = [
        (linters.ruff(project, "format", *([] if fix else ["--diff"])), python),
        (linters.ruff(project, "check", *(["--fix"] if fix else [])), python),
        (["mypy", "--no-error-summary"], source if has_types else []),
        (["lint-imports", "--no-cache", "--no-logo", "--config"], layers),
        (["buildifier", *(["-lint=fix"] if fix else ["-lint=warn", "-mode=check"])], bazel),
        (linters.clang_format(project, *(["-i"] if fix else ["--dry-run", "--Werror"])), cpp),
        (["shellcheck"], matching("*.sh", ".ci/run")),
        (["actionlint"], matching(".github/workflows/*.yml")),
    ]
    failed = []
    for command, paths in checks:
        try:
            if paths:
                print(f"{command[0]}: {len(paths)} files")
                variables = linters.variables(project)
                process.run(
                    [*command, *paths], f"{command[0]} failed.", cwd=project.root, env=variables
                )
        except UserError as error:
            failed.append(str(error))
    if failed:
        raise UserError(
            " ".join([*failed, f"`{project.command} lint --fix` mends the formatting."])
        )
