"""Reads the targets that stand_ins/recording.cmake has recorded."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tfop.port.library import SOURCE_SUFFIXES
from tfop.port.recipes.targets import Target, inside, stem_of

# These only compute, or write in the copy. Every other command is recorded, and does nothing.
_RUN = {
    *("add_subdirectory", "aux_source_directory", "break", "cmake_parse_arguments", "cmake_path"),
    *("cmake_policy", "configure_file", "continue", "else", "elseif", "endforeach", "endfunction"),
    *(
        "endif",
        "endmacro",
        "endwhile",
        "execute_process",
        "file",
        "find_file",
        "foreach",
        "function",
    ),
    *("get_filename_component", "if", "include", "list", "macro", "math", "option", "return"),
    *("separate_arguments", "set", "string", "unset", "while", "block", "endblock"),
}
_PREFIXES = {
    "add_definitions": "",
    "compile_options": "",
    "compile_definitions": "-D",
    "include_directories": "-I",
    "link_libraries": "-l",
}
_KEYWORDS = re.compile(r"(LINK_)?(PUBLIC|PRIVATE)|INTERFACE|SYSTEM|BEFORE|AFTER|general|optimized")


def commands_to_record(texts: Iterable[str]) -> list[str]:
    found = {name.lower() for text in texts for name in re.findall(r"(?m)^\s*(\w+)\s*\(", text)}
    return sorted((found - _RUN - {"find_package"}) | {"message"})


@dataclass
class _Library:
    folder: Path
    target: Target
    properties: dict[str, str] = field(default_factory=dict)


def _flags(command: str, words: list[str]) -> list[str]:
    prefix = next((_PREFIXES[kind] for kind in _PREFIXES if command.endswith(kind)), None)
    flags = []
    for word in (part for each in words for part in each.split() if not _KEYWORDS.fullmatch(part)):
        if word.startswith("OpenMP::"):
            flags.append("-fopenmp")
        elif prefix == "-l" and not word.startswith("-"):
            flags += [] if "::" in word else [f"-l{stem_of(word)}"]
        elif prefix is not None and "$<" not in word:
            flags.append(word if word.startswith("-") else prefix + word)
    return flags


def libraries_of(record: str, root: Path, recipe: Path) -> list[Target]:
    found: dict[str, _Library] = {}
    of_folders: dict[Path, list[str]] = defaultdict(list)
    for line in record.splitlines():
        command, place, *words = [*line.split(";"), ""]
        folder, library = Path(place), found.get(next(iter(words), ""))
        if command == "add_library" and words:
            library = found[words[0]] = _Library(folder, Target(Path(), recipe))
        if library and command in ("add_library", "target_sources"):
            paths = filter(None, (inside(root, folder, word) for word in words[1:]))
            library.target.sources += [path for path in paths if path.suffix in SOURCE_SUFFIXES]
            library.target.libraries += re.findall(r"\$<TARGET_OBJECTS:(.*?)>", line)
        elif library and command == "set_target_properties":
            library.properties |= dict(zip(words[2::2], words[3::2], strict=False))
        elif library and command.startswith("target_"):
            library.target.add_flags(_flags(command, words[1:]), root, folder)
        elif not command.startswith("target_"):
            of_folders[folder] += _flags(command, words)

    for name, library in found.items():
        target, get = library.target, library.properties.get
        for folder in filter(library.folder.is_relative_to, of_folders):
            target.add_flags(of_folders[folder], root, folder)
        own = _flags("compile_definitions", [get("COMPILE_DEFINITIONS", "")])
        target.add_flags([*own, *get("COMPILE_FLAGS", "").split()], root, library.folder)
        file = f"{get('PREFIX', 'lib')}{get('OUTPUT_NAME', name)}.so"
        home = inside(root, library.folder, get("LIBRARY_OUTPUT_DIRECTORY", "."))
        target.output = (home or Path()) / file
    for library in found.values():  # A target is linked by its name, and not by that of its file.
        names = library.target.libraries
        names[:] = [found[x].target.output.name if x in found else x for x in names]
    return [library.target for library in found.values()]
