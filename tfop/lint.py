"""`make lint`: every linter, on every file of its kind."""

from __future__ import annotations

from tfop.checkout import source_files
from tfop.errors import UserError
from tfop.paths import ROOT
from tfop.process import run


def lint(*, fix: bool) -> None:
    files = source_files()

    def matching(*patterns: str) -> list[str]:
        return [f"./{path}" for path in files if any(map(path.match, patterns))]

    python = matching("*.py")
    tests = matching("*_test.py", "conftest.py")
    source = [path for path in python if path not in tests and not path.startswith("./tests/")]
    bazel = matching("BUILD", "*.BUILD", "*.bazel", "*.bzl", "*.bzl.tpl", "WORKSPACE")
    cpp = matching("*.c", "*.cc", "*.cpp", "*.cu", "*.h")
    checks = [
        (["ruff", "format", "--quiet", *([] if fix else ["--diff"])], python),
        (["ruff", "check", "--quiet", *(["--fix"] if fix else [])], python),
        (["mypy", "--no-error-summary"], source),
        (["buildifier", *(["-lint=fix"] if fix else ["-lint=warn", "-mode=check"])], bazel),
        (["clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"])], cpp),
        (["shellcheck"], matching("*.sh", ".ci/run")),
        (["actionlint"], matching(".github/workflows/*.yml")),
    ]
    failed = []
    for command, paths in checks:
        print(f"{' '.join(command)}: {len(paths)} files")
        try:
            if paths:
                run([*command, *paths], f"{command[0]} failed.", cwd=ROOT)
        except UserError as error:
            failed.append(str(error))
    if failed:
        raise UserError(" ".join([*failed, "`python -m tfop lint --fix` mends the formatting."]))
