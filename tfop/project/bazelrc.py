"""The compiler flags in a project's .bazelrc, which are a part of what its BUILD files mean."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tfop.project.build_file import NeedsBazel

# They hold one machine's choices, for which make has variables of its own.
_PERSONAL = ("user.bazelrc", ".tf_configure.bazelrc")
_COMMANDS = ("always", "common", "build")  # Bazel applies them in this order.
_CHANGE_THE_CODE = (
    *("-c", "--compilation_mode", "--features", "--per_file_copt"),
    *("--cpu", "--platforms", "--crosstool_top", "--custom_malloc"),
)


@dataclass(frozen=True)
class Flags:
    copt: list[str] = field(default_factory=list)
    cxxopt: list[str] = field(default_factory=list)
    conlyopt: list[str] = field(default_factory=list)
    linkopt: list[str] = field(default_factory=list)


def _lines(root: Path, path: Path, seen: set[Path]) -> Iterator[tuple[str, list[str]]]:
    """Yields each line's place and words, with the imported files in place of their lines."""
    if path in seen or path.name in _PERSONAL or not path.is_file():
        return
    seen.add(path)
    pending = ""
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if line.endswith("\\"):
            pending += line[:-1]
            continue
        place, text, pending = f"{path.name}:{number}", pending + line, ""
        try:
            words = shlex.split(text, comments=True)
        except ValueError:
            raise NeedsBazel(f"{place}: make cannot honour a line with an open quote.") from None
        if words[:1] in (["import"], ["try-import"]):
            yield from _lines(root, root / words[-1].removeprefix("%workspace%/"), seen)
        elif words:
            yield place, words


def read(root: Path, config: str | None = None, *, only_config: bool = False) -> Flags:
    """`config` acts as Bazel's `--config` does."""
    # What every project has is in make's own flags.
    usual = [["build", "--compilation_mode=opt"], ["build", "--cxxopt=-std=c++17"]]
    options: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for place, (command, *words) in _lines(root, root / ".bazelrc", set()):
        if [command, *words] not in usual:
            options[command] += [(place, word) for word in words]
    flags, used = Flags(), set()

    def apply(suffix: str) -> None:
        words = iter([each for command in _COMMANDS for each in options[command + suffix]])
        for place, word in words:
            name, has_value, value = word.partition("=")
            if name in _CHANGE_THE_CODE or name == "--config" or name[2:] in vars(flags):
                value = value if has_value else next(words, ("", ""))[1]
            if name[2:] in vars(flags):
                getattr(flags, name[2:]).append(value)
            elif name in _CHANGE_THE_CODE and value != "opt":
                raise NeedsBazel(f"{place}: make cannot honour {name}.")
            inner = {"--config": value, "--enable_platform_specific_config": "linux"}.get(name)
            if inner and inner not in used:
                used.add(inner)
                apply(f":{inner}")

    if not only_config:
        apply("")
    if config:
        apply(f":{config}")
    return flags
