"""Compiles, archives and links, each through the cache. It knows nothing of ops."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import Command, run, words_of
from tfop.build import arguments, headers
from tfop.build.cache import Cache
from tfop.build.cuda import Cuda
from tfop.build.inputs import Inputs, digest_of_file
from tfop.build.sdk import Sdk
from tfop.build.toolchain import VARIABLES, Toolchain, encodable
from tfop.project.old_code import advice

_Result = TypeVar("_Result")

PRECOMPILING = "Precompiling"
_LINK_ON_LINUX = ["-Wl,--gc-sections", "-Wl,-z,relro,-z,now"]
_NVCC_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
_LINKER_VARIABLES = ("LIBRARY_PATH", "LD_RUN_PATH")
# With one of these flags, an object holds the paths of its sources.
_HOLDS_PATHS = re.compile("-g(?!0)|-G|-lineinfo|-fsanitize=|--coverage|-fprofile")


class StepFailed(UserError):
    def __init__(self, action: str, output: str) -> None:
        super().__init__(f"{action} failed:\n{output}\n{advice(output)}".strip())
        self.output = output


def in_parallel(jobs: Iterable[Callable[[], _Result]]) -> list[_Result]:
    # With one job more than there are cores, a short job does not hold back a long one.
    pool = ThreadPoolExecutor(system.usable_cores() + 1)
    try:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
    finally:
        pool.shutdown(cancel_futures=True)


class Reporter:
    """Tells the user of each step that the cache does not have."""

    def __init__(self, *, lists_steps: bool = True) -> None:
        self._lists_steps = lists_steps

    def starts(self, action: str) -> None:
        if self._lists_steps:
            print(f"{action}\n", end="")  # It is one write, as other threads print too.

    def warns(self, output: str) -> None:
        print(output, end="", file=sys.stderr)


class Compiler:
    """Each method returns a file in the cache. Relative paths start in its working folder."""

    def __init__(
        self,
        cxx: list[str],
        cache: Cache,
        sdk: Sdk,
        reporter: Reporter,
        installed: Iterable[Path] = (),
    ) -> None:
        """`installed` has the folders of headers, besides the SDK's, that no author adds to."""
        self.toolchain = Toolchain.of(cxx, cache)
        self._cache, self._sdk, self._reporter = cache, sdk, reporter
        self._root = cache.working_folder
        self._installed = (*sdk.prefixes, *map(headers.prefix_of, installed))
        # It stands in each recipe. A change to these modules may change a command.
        self._tools = [cxx, self.toolchain.identity]
        self._tools += map(digest_of_file, (__file__, arguments.__file__, headers.__file__))

    def run(self, action: str, command: Command) -> None:
        self._reporter.starts(action)
        words = [encodable(str(word)) for word in command]
        try:
            output = run(words, "", cwd=self._root, env=VARIABLES, quiet=True)
        except UserError as error:
            raise StepFailed(action, str(error)) from None
        self._reporter.warns(output)

    def compile(
        self, source: Path, flags: list[str], preamble: Callable[[], Path | None] | None = None
    ) -> Path:
        """`preamble` may give a result of `precompile`, which makes the same object sooner."""

        def make(folder: Path) -> Inputs:
            header = preamble() if preamble else None
            if not header:
                return self._inputs(self._compile(action, flags, source, folder / name), flags)
            read = self._compile(action, [*flags, "-include", str(header)], source, folder / name)
            read[1:1] = self._cache.inputs_of(header.parent)[0].files
            return self._inputs(read, flags, without=(str(header),))

        action, name = f"Compiling {source}", f"{source.name}.o"
        return self._cache.folder(self._recipe(source, flags), make) / name

    def precompile(self, text: str, flags: list[str]) -> Path:
        """Returns a header that holds `text`, and has its precompiled form beside it."""

        def make(folder: Path) -> Inputs:
            header = folder / "preamble.h"
            header.write_text(text)
            as_header = [*flags, "-xc++-header"]
            read = self._compile(PRECOMPILING, as_header, header, folder / "preamble.h.gch")
            return self._inputs(read[1:], flags)

        return self._cache.folder([text, self._recipe(None, flags)], make) / "preamble.h"

    def compile_cuda(self, source: Path, flags: list[str], cuda: Cuda, copts: list[str]) -> Path:
        def command(output: Path) -> list[str]:
            return cuda.command(self.toolchain.cxx, flags, copts, _operand(source), output)

        def make(folder: Path) -> Inputs:
            self.run(f"Compiling {source} {cuda.manner}", command(folder / name))
            read = [*headers.listed_in((folder / name).with_suffix(".d")), *map(str, cuda.tools)]
            return self._inputs(read, [*flags, *copts], without=self._sdk.prefixes)

        name = f"{source.name}.o"
        for_cuda = [self._sdk.digest, cuda.options, *map(os.environ.get, _NVCC_VARIABLES)]
        recipe = [self._recipe(source, [*flags, *copts]), copts, for_cuda]
        return self._cache.folder(recipe, make) / name

    def compile_from_sdk(self, title: str, sources: Sequence[str], flags: list[str]) -> Path:
        """Compiles the SDK's sources as one, which reads the C++ library's headers only once.

        The SDK counts by its content and not by its place, so all projects share the object.
        """

        def make(folder: Path) -> Inputs:
            whole = folder / "tfop.cc"
            whole.write_text("".join(f'#include "{source}"\n' for source in sources))
            # An author can do nothing about a warning here.
            all_flags = ["-iquote", str(self._sdk.folder), *flags, "-w"]
            read = self._compile(f"Compiling {title}", all_flags, whole, folder / "tfop.o")
            return self._inputs(read[1:], flags, without=self._sdk.prefixes)

        place = self._sdk.folder if self._holds_paths(flags) else None
        recipe = [self._recipe(None, flags), self._sdk.digest, place, sources]
        return self._cache.folder(recipe, make) / "tfop.o"

    def archive(self, title: str, objects: list[Path]) -> Path:
        ar = (words_of("AR") if system.IS_LINUX else []) or self.toolchain.ar

        def make(folder: Path) -> None:
            self.run(f"Archiving {title}", [*ar, "qcsD", folder / "objects.a", *objects])

        return self._cache.folder([self._tools, ar, objects], make) / "objects.a"

    def link(self, library: Path, objects: list[Path], flags: list[str]) -> Path:
        """Links a shared library, which the user knows as `library`."""
        # Without a name of its own, a library may hold the path that it was written to.
        if system.IS_LINUX:
            own = [*self.toolchain.linker, *_LINK_ON_LINUX, "-Xlinker", f"-soname={library.name}"]
        elif system.NAME == "macOS":
            own = [f"-Wl,-install_name,@rpath/{library.name}"]
        else:
            own = []
        given = [*map(str, objects), *words_of("LDFLAGS"), *map(encodable, flags)]

        def make(folder: Path) -> Inputs:
            depfile = folder / "inputs.d"
            command: list[str | Path] = [*self.toolchain.cxx, "-shared", *own, *given]
            if self.toolchain.linker_lists_inputs and not any("-fuse-ld" in w for w in given):
                command += ["-Xlinker", f"--dependency-file={depfile}"]
            self.run(f"Linking {library}", [*command, "-o", folder / library.name])
            usual = self.toolchain.library_folders
            return arguments.inputs_of_linking(given, depfile, usual, self._root)

        recipe = [self._tools, library.name, own, given, *map(os.environ.get, _LINKER_VARIABLES)]
        return self._cache.folder(recipe, make) / library.name

    def _holds_paths(self, flags: list[str]) -> bool:
        return any(map(_HOLDS_PATHS.match, self._unfolded([*self.toolchain.cxx, *flags])))

    def _unfolded(self, flags: list[str]) -> list[str]:
        return arguments.unfolded(list(map(encodable, flags)), self._root)

    def _recipe(self, source: Path | None, flags: list[str]) -> list[object]:
        content = digest_of_file(self._root / source) if source else None
        place = self._root if self._holds_paths(flags) else None
        variables = list(map(os.environ.get, headers.INCLUDE_VARIABLES))
        return [self._tools, source, content, flags, place, variables]

    def _compile(self, action: str, flags: list[str], source: Path, output: Path) -> list[str]:
        """Returns the files that the compiler read, with the source first."""
        depfile = output.with_name("inputs.d")
        files: Command = ["-MD", "-MF", depfile, "-o", output, "-c", _operand(source)]
        self.run(action, [*self.toolchain.cxx, *flags, "-pipe", *files])
        return list(dict.fromkeys([headers.as_posix(source), *headers.listed_in(depfile)]))

    def _inputs(self, read: list[str], flags: list[str], without: tuple[str, ...] = ()) -> Inputs:
        """`without` has the prefixes of the files that the recipe covers."""
        words, left_out = self._unfolded(flags), tuple(map(headers.as_posix, without))
        read = [*read, *arguments.named_files(words, self._root)]
        read = [file for file in dict.fromkeys(read) if not file.startswith(left_out)]
        return headers.inputs_of_compiling(read, words, self._installed, self._root)


def _operand(source: Path) -> str:
    """A compiler would take some names for options."""
    return os.path.join(".", source) if str(source).startswith(("-", "@")) else str(source)
