"""Runs a library's own build in a copy, with stand-ins for the compilers that record each call.

The build finds only programs that read or compute. Those that install, download or delete are
missing, and count as having passed.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tfop.environments.python import RUNNING_VERSION, cached_python
from tfop.port.python.python2 import as_python3
from tfop.port.recipes import cmake, commands
from tfop.port.recipes.commands import Command
from tfop.port.recipes.targets import Target
from tfop.project import Project

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_STAND_INS = Path(__file__).with_name("stand_ins")
_COMPILER = r"(?:nvcc|g\+\+|gcc|c\+\+|clang\+\+|clang)"
_FOLDER = r"(?:(?:\$[({]?\w+[)}]?)?[\w./-]*/)"
_RECORDED = (
    "nvcc",
    "g++",
    "gcc",
    "c++",
    "cc",
    "clang++",
    "clang",
    "ld",
    "ar",
    "cp",
    "mv",
    "install",
)
_HARMLESS = """
    awk basename bash cat cut dirname echo env expr false grep head ls make mkdir nproc printf pwd
    readlink realpath sed sh sort tail test touch tr true uname wc which xargs
"""
# The copy of a recipe gets these edits, so that it reaches the stand-ins and goes on to its end.
_EDITS = {
    rf"{_FOLDER}?(?<![\w+=-])({_COMPILER})(?:-[\d.]+)?(?![\w+=/.-])": r"\1",
    r"(?<![\w!./})-])(?:/usr)?(?:/local)?/s?bin/(?=\w)": "",
    r"\bpython[23](?:\.\d+)?(?![\w/.-])": "python",
    r"(?m)^include\b(?!\s*\()": "-include",
    r"(?<=\s)>+ */(?!dev/)[\w./-]+": ">/dev/null",
    r"\$\(error\b": "$(warning",
    r"\bsed +(?:-i\S*|--in-place)": "true",
    r"(?im)^(\s*)file\s*\(\s*(?=DOWNLOAD|REMOVE|UPLOAD)": r"\1message(",
}
_COMPILES = re.compile(rf"(?<![\w-]){_COMPILER}(?![\w+])|\$[({{]?(CXX|CC|NVCC)\b".encode())
_TENSORFLOWS_FOLDER = rb"\b(?:TENSORFLOW|TF)\w*_(?:DIR|HOME|PATH|ROOT|SRC)\b"
_MOST_SECONDS = 60


def is_recipe(path: Path, content: bytes) -> bool:
    if path.name == "setup.py":
        return bool(re.search(rb"Extension\s*\(", content) or _COMPILES.search(content))
    if path.name == "CMakeLists.txt":
        return bool(re.search(rb"(?im)^\s*(project|(cuda_)?add_library)\s*\(", content))
    is_script = path.suffix == ".sh" or path.name in MAKEFILES
    return is_script and bool(
        _COMPILES.search(content) and re.search(rb"shared|\.(so|a)\b", content)
    )


def _is_cmakes(path: Path) -> bool:
    return path.name == "CMakeLists.txt" or path.suffix == ".cmake"


def _edited(path: Path, content: bytes) -> bytes:
    if not (
        path.name in (*MAKEFILES, "setup.py") or path.suffix in (".sh", ".mk") or _is_cmakes(path)
    ):
        return content
    if path.name == "setup.py":
        with suppress(SyntaxError, ValueError):
            content = as_python3(content)
    text = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").decode("latin-1")
    for pattern, replacement in _EDITS.items():
        text = re.sub(pattern, replacement, text)
    return text.encode("latin-1")


class Rehearsal:
    def __init__(
        self, project: Project, files: Mapping[Path, bytes], scratch: Path, *, has_cuda: bool
    ) -> None:
        """`files` holds the library as it was before any port."""
        self._project, self._files, self._has_cuda = project, files, has_cuda
        self._home = scratch.resolve()
        # A script may start in the folder above, and name this one.
        self.root = self._home / "copy" / project.root.name
        self._calls = self._home / "calls"
        for path, content in files.items():
            (copy := self.root / path).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(_edited(path, content))
            copy.chmod(0o755)
        self._variables = self._prepare_programs()

    def _prepare_programs(self) -> dict[str, str]:
        cuda = self._home / "cuda"
        for folder in (programs := cuda / "bin", cuda / "include", cuda / "lib64"):
            folder.mkdir(parents=True)
        for name in _HARMLESS.split():
            if found := shutil.which(name):
                (programs / name).symlink_to(found)
        python = shlex.join([sys.executable, "-I", str(_STAND_INS / "python.py")])
        scripts = dict.fromkeys(_RECORDED, (_STAND_INS / "recorder.sh").read_text())
        for name, text in (scripts | {"python": f'#!/bin/sh\nexec {python} "$@"\n'}).items():
            (programs / name).write_text(text)
            (programs / name).chmod(0o755)
        if not self._has_cuda:
            (programs / "nvcc").unlink()
        (tensorflow := self._home / "tensorflow").mkdir()
        scripts_text = b" ".join(
            text for path, text in self._files.items() if is_recipe(path, text)
        )
        of_tensorflow = map(os.fsdecode, re.findall(_TENSORFLOWS_FOLDER, scripts_text))
        of_cuda = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAHOME") if self._has_cuda else ()
        (start := self._home / "start.sh").write_text("command_not_found_handle() { :; }\n")
        return {
            **dict.fromkeys(("HOME", "TMPDIR"), str(self._home)),
            **dict.fromkeys(of_cuda, str(cuda)),
            **dict.fromkeys(of_tensorflow, str(tensorflow)),
            # It replaces Python's own flags. Many a setup.py removes it, and fails without it.
            **dict.fromkeys(("CFLAGS", "CXXFLAGS"), "-Wstrict-prototypes"),
            **{"CC": "gcc", "CXX": "g++", "LDSHARED": "g++ -shared", "LDCXXSHARED": "g++ -shared"},
            **{"PATH": str(programs), "BASH_ENV": str(start), "TFOP_CALLS": str(self._calls)},
        }

    def _run(self, command: list[str], folder: Path) -> bytes:
        """Returns the record of its calls. A build that fails may still have said enough."""
        self._calls.write_bytes(b"")
        quiet = subprocess.DEVNULL
        with suppress(FileNotFoundError):
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=self._variables,
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                start_new_session=True,
            )
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_MOST_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        return self._calls.read_bytes()

    def _traced(self, recipe: Path, command: list[str], folder: Path) -> list[Target]:
        def calls(words: Iterator[str]) -> Iterator[Command]:
            for count in filter(str.isdigit, words):
                place, program, *arguments = islice(words, int(count) + 2)
                yield Command(Path(place), program, arguments)

        words = iter(os.fsdecode(self._run(command, folder)).split("\0"))
        return commands.libraries_of(calls(words), self.root, recipe)

    def _of_cmake(self, recipe: Path) -> list[Target]:
        program = shutil.which("cmake") or str(
            cached_python(self._project, RUNNING_VERSION, "cmake").with_name("cmake")
        )
        shutil.rmtree(folder := self._home / "cmake", ignore_errors=True)
        folder.mkdir()
        shutil.copy(_STAND_INS / "recording.cmake", folder / "CMakeLists.txt")
        texts = [text.decode("latin-1") for path, text in self._files.items() if _is_cmakes(path)]
        # A package that is found sets these, and many commands fail on an empty one.
        folders = re.findall(r"\$\{(\w+_(?:INCLUDE_DIRS?|ROOT_DIR))\}", " ".join(texts))
        values = {
            **dict.fromkeys(folders, self._home / "package/include"),
            "LIBRARY": self.root / recipe.parent,
            "CALLS": self._calls,
            "RECORDED": ";".join(cmake.commands_to_record(texts)),
            "HAS_CUDA": self._has_cuda,
            "FINDERS": ";".join(str(self.root / x) for x in self._files if x.match("Find*.cmake")),
            "CMAKE_MAKE_PROGRAM": "true",
        }
        record = self._run([program, *(f"-D{k}={v}" for k, v in values.items()), "."], folder)
        return cmake.libraries_of(os.fsdecode(record), self.root, recipe)

    def libraries_of(self, recipe: Path) -> list[Target]:
        folder = self.root / recipe.parent
        if recipe.name == "CMakeLists.txt":
            return self._of_cmake(recipe)
        if recipe.name == "setup.py":
            return self._traced(recipe, ["python", "setup.py"], folder)
        if recipe.name in MAKEFILES:
            goals = re.findall(r"(?m)^(\w[\w./-]*) *:(?!=)", self._files[recipe].decode("latin-1"))
            make = ["make", "--always-make", "--ignore-errors", "--keep-going", "SHELL=bash"]
            found = self._traced(recipe, make, folder)
            return found + self._traced(recipe, [*make, *goals], folder)
        for start in dict.fromkeys([folder, self.root, self.root.parent]):
            found = self._traced(recipe, ["bash", str(self.root / recipe)], start)
            if any(source in self._files for target in found for source in target.sources):
                return found
        return []

    def setup_arguments(self) -> dict[str, object] | None:
        """Returns what the root's setup.py gives to setup(), as far as that is plain data."""
        self._run(["python", "setup.py"], self.root)
        file = self._home / "setup.json"
        return dict(json.loads(file.read_bytes())) if file.exists() else None

    def generated_headers(self) -> dict[Path, bytes]:
        """CMake's configure_file writes such."""
        paths = (path.relative_to(self.root) for path in self.root.rglob("*.h*"))
        return {
            path: (self.root / path).read_bytes()
            for path in paths
            if path not in self._files and path.suffix in (".h", ".hpp")
        }
