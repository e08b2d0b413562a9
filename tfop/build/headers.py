"""What a compiler read, and where a new header would change the build by hiding one of those."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tfop.build.inputs import Inputs

# The compiler reads these itself.
INCLUDE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")

_FOLDER_FLAG = re.compile("(?s)-(?:I|iquote|isystem|idirafter)(.*)")
_ASKED_FOR = re.compile(rb'__has_include\s*\(\s*[<"]([^>"\n\0]+)')


def listed_in(depfile: Path) -> list[str]:
    """Reads the makefile rule that a compiler writes."""
    text = os.fsdecode(depfile.read_bytes()).replace("\r\n", "\n").replace("\\\n", " ")
    words = re.findall(r"(?:\\.|[^ \t\n])+", re.split(r":(?:\s|$)", text, maxsplit=1)[-1])
    return [as_posix(re.sub(r"\\([ \t#])", r"\1", word).replace("$$", "$")) for word in words]


def as_posix(path: str | Path) -> str:
    """Paths are strings here, as a native source reads thousands of files."""
    return str(path).replace(os.sep, "/").removeprefix("./")


def prefix_of(folder: str | Path) -> str:
    """Returns how the paths of the files in a folder start."""
    return f"{as_posix(folder).rstrip('/') or '.'}/".removeprefix("./")


def split_folders(flags: list[str]) -> tuple[list[str], list[str]]:
    """Returns the folders that the flags name for headers, and the other flags."""
    folders, others, words = [], [], iter(flags)
    for word in words:
        if flag := _FOLDER_FLAG.fullmatch(word):
            folders.append(flag[1] or next(words, ""))
        else:
            others.append(word)
    return folders, others


def _searched_folders(flags: list[str]) -> list[str]:
    """Of the compiler's own folders, this has only the one that users install in."""
    values = filter(None, map(os.environ.get, INCLUDE_VARIABLES))
    named = (folder for value in values for folder in value.split(os.pathsep))
    return [*split_folders(flags)[0], *named, "/usr/local/include"]


def _spellings(header: str, prefixes: set[str]) -> list[str]:
    """Lists how an #include may have spelt the header, as the compiler does not say."""
    cuts = [slash.end() for slash in re.finditer("/", header)]
    if not os.path.isabs(header):
        cuts.insert(0, 0)
    if under := [header[cut:] for cut in cuts if header[:cut] in prefixes]:
        return under
    # The compiler's own folders are named include, or lie in one that is.
    return [header[cut:] for cut in cuts if cut > header.find("/include/") + 1]


def asked_for(files: Iterable[str], working_folder: Path) -> Iterator[str]:
    """Lists the names that __has_include asks for. What it finds may go unread, and still count."""
    for file in files:
        with suppress(OSError):
            yield from map(os.fsdecode, _ASKED_FOR.findall((working_folder / file).read_bytes()))


def inputs_of_compiling(
    read: list[str], flags: list[str], installed: tuple[str, ...], working_folder: Path
) -> Inputs:
    """Adds to the files that a compiler read the places where it may have looked first.

    Args:
      read: The files. The source is the first.
      flags: The compiler's flags, with those of its response files.
      installed: The prefixes of the SDK and of TensorFlow, to which an author adds no file.
      working_folder: Where the compiler ran.
    """
    searched = set(map(prefix_of, _searched_folders(flags)))
    authors = [file for file in read if not file.startswith((*installed, "/usr/include/"))]
    # A quoted include is first sought beside the file that has it.
    beside = {prefix_of(os.path.dirname(file)) for file in authors}
    prefixes = searched | beside
    names = {name for file in read for name in _spellings(file, prefixes)}
    names.update(asked_for(authors, working_folder))
    folders = [prefix for prefix in prefixes if not prefix.startswith(installed)]
    return Inputs(read, sorted(folders), sorted(names))
