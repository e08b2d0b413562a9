"""The files that a compiler's or a linker's arguments lead to."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tfop.build.inputs import Inputs


def unfolded(flags: list[str], working_folder: Path, depth: int = 0) -> list[str]:
    """Splits each -Wl, and adds the words of each response file after its @FILE."""
    words = []
    for flag in flags:
        for word in flag.split(",")[1:] if flag.startswith(("-Wl,", "-Wp,")) else [flag]:
            words.append(word)
            if word.startswith("@") and depth < 10:  # A file may name itself.
                words += unfolded(_words_in(working_folder / word[1:]), working_folder, depth + 1)
    return [word for word in words if word != "-Xlinker"]


def _words_in(response_file: Path) -> list[str]:
    try:
        return shlex.split(os.fsdecode(response_file.read_bytes()))
    except (OSError, ValueError):  # The compiler reports it, if the word was meant as a file.
        return []


def named_files(words: list[str], working_folder: Path) -> list[str]:
    """Finds such files as an archive, a response file, a plugin and a version script."""
    paths = (re.sub(r"^(@|-T|-[\w-]+=)", "", word) for word in words)
    return [path for path in paths if os.path.isfile(os.path.join(working_folder, path))]


def _values(words: list[str], short: str, long: str) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if option := re.fullmatch(f"(?s)(?:{long}(?:=|$)|{short})(.*)", word):
            yield option[1] or following


def _listed_by_linker(depfile: Path) -> Iterator[str]:
    """The file ends with an empty rule for each input. Only some linkers escape the names."""
    for name in re.findall(r"(?m)^(.+):$", os.fsdecode(depfile.read_bytes())):
        yield from (name, re.sub(r"\\([ #])", r"\1", name).replace("$$", "$"))


def inputs_of_linking(
    flags: list[str], depfile: Path, usual_folders: list[str], working_folder: Path
) -> Inputs:
    """Returns what the linker read, and where a new library would take the place of one.

    Args:
      flags: The objects and the flags.
      depfile: The linker's own list, which has what linker scripts and thin archives lead to. An
        old linker writes none.
      usual_folders: Those that the compiler has the linker search.
      working_folder: Where the linker ran.
    """
    words = unfolded(flags, working_folder)
    listed = _listed_by_linker(depfile) if depfile.exists() else []
    read = list(dict.fromkeys(named_files([*words, *listed], working_folder)))
    names = {os.path.basename(path) for path in read if not path.endswith(".o")}
    for name in _values(words, "-l", "--library"):
        names.add(name[1:] if name.startswith(":") else f"lib{name}.a")
    stems = {name.rpartition(".")[0] for name in names if name.endswith((".a", ".so"))}
    names.update(stem + suffix for stem in stems for suffix in (".a", ".so", ".dylib", ".dll.a"))
    folders = [*_values(words, "-L", "--library-path"), *usual_folders]
    folders += filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep))
    return Inputs(read, folders, sorted(names))
