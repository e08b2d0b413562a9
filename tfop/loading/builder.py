"""Compiles, links and checks the author's sources, through the cache."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import takewhile
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import Command, run, words_of
from tfop.build import debugging, toolchain
from tfop.build.portable import STUB, STUB_FLAGS, Portable
from tfop.loading import headers
from tfop.loading.cache import Cache, digest, digest_of_file, digests_of_inputs
from tfop.loading.cuda import find_cuda
from tfop.loading.errors import first_error
from tfop.loading.kinds import PRIVATE, NativeKind, PortableKind
from tfop.loading.sources import INLINE_NAME, Source, abi_of
from tfop.project import bazelrc, sdk

LIBRARY = "ops.so"
_SEARCH_PATHS = (*headers.INCLUDE_VARIABLES, "LIBRARY_PATH")
_READ = "read.json"  # It lies beside an object, and lists the headers that shaped it.
_WITH_XLA = "with-xla"


@cache
def _sdk_digest() -> str:
    walks = (
        step for top in (sdk.HOME / "portable", sdk.HOME / "gpu", PRIVATE) for step in os.walk(top)
    )
    files = [f"{folder}/{name}" for folder, _, names in walks for name in names]
    files = [__file__, *(file for file in files if not file.endswith(".pyc"))]
    return digest("".join(map(digest_of_file, sorted(files))).encode())


def _programs(command: list[str]) -> list[object]:
    found = filter(None, map(shutil.which, command))
    return [(path, os.path.getmtime(path), os.path.getsize(path)) for path in found]


def _linked_files(flags: list[str]) -> list[Path]:
    """Those that the flags name, by path or through -L and -l."""

    def values(option: str) -> list[str]:
        pairs = zip(flags, [*flags[1:], ""], strict=False)
        return [word[2:] or following for word, following in pairs if word.startswith(option)]

    names = [name[1:] if name.startswith(":") else f"lib{name}.a" for name in values("-l")]
    paths = [*flags, *(os.path.join(folder, name) for folder in values("-L") for name in names)]
    return [Path(path) for path in paths if os.path.isfile(path)]


def _as_one(sources: list[Path]) -> list[str]:
    included = (word for source in sources[:-1] for word in ("-include", str(source)))
    return [*included, "-c", str(sources[-1])]


class Builder:
    def __init__(
        self,
        cache: Cache,
        sources: list[Source],
        config: str | None,
        copts: list[str],
        cuda_copts: list[str],
        linkopts: list[str],
    ) -> None:
        self.cache, self._sources = cache, sources
        self._contents: dict[Source, object] = {}  # It has what went into each object.
        self._names = {str(each.path): INLINE_NAME for each in sources if each.is_inline}
        configured = bazelrc.read(sdk.HOME, config, only_config=True) if config else bazelrc.Flags()
        self._common = [*toolchain.COMPILE, *configured.copt, *words_of("CPPFLAGS")]
        self._copts = ["-iquote", ".", *copts]
        self._own_linkopts = [*configured.linkopt, *words_of("LDFLAGS")]
        self._linkopts = linkopts
        self.is_sanitized = any("-fsanitize" in word for word in self._own_linkopts + linkopts)
        self._own_headers: list[Path] = []
        is_portable = abi_of(sources, self._all_includes) == "portable"
        self.kind = PortableKind(cache) if is_portable else NativeKind(cache)
        self._own_headers += self.kind.own_headers
        has_cuda = any(source.is_cuda for source in sources)
        self._cuda, self._cuda_copts = find_cuda(cache, config) if has_cuda else None, cuda_copts
        if self._cuda:
            self._own_headers += [self._cuda.root, sdk.HOME / "gpu"]
            self._linkopts = [*linkopts, *map(str, self._cuda.archives), *self._cuda.linkopts]
        self._tools = [
            *(_sdk_digest(), _programs(self.kind.cxx), self.kind.tensorflow),
            *map(os.environ.get, _SEARCH_PATHS),
        ]

    @property
    def origins(self) -> set[str]:
        """The sources' files, by which an edit is told from another op of the same name."""
        return {
            INLINE_NAME if source.is_inline else os.path.realpath(source.path)
            for source in self._sources
        }

    def build(self) -> Path:
        """Returns the library. Its record lies beside it."""
        jobs: list[Callable[[], Path]] = [partial(self._object, each) for each in self._sources]
        *objects, runtime = toolchain.in_parallel([*jobs, self._runtime])
        recipe = ["library", objects, runtime, self._linkopts]
        return self.cache.folder(recipe, partial(self._link, objects, runtime)) / LIBRARY

    def identity(self, library: Path) -> str:
        """It is the same for the same code, in whichever folder the sources lie."""
        linked = digests_of_inputs(library.parent, _linked_files(self._linkopts))
        objects = [self._contents[source] for source in self._sources]
        whole = [self._tools, objects, self._own_linkopts, self._linkopts, linked]
        return digest(json.dumps(whole, default=str).encode())

    def _run(self, command: Command) -> str:
        try:
            return run(command, "", env=toolchain.VARIABLES, quiet=True)
        except UserError as error:
            raise first_error(str(error), self._is_authors, self._names) from None

    def _is_authors(self, path: Path) -> bool:
        folders = [Path.cwd(), *(source.path.parent.absolute() for source in self._sources)]
        is_near = any(map(path.absolute().is_relative_to, folders))
        return is_near and not self._is_ours(path) and not path.is_relative_to("/usr")

    def _is_ours(self, header: Path) -> bool:
        return any(map(header.is_relative_to, self._own_headers))

    def _all_includes(self, source: Source) -> list[str]:
        # With -MG, it lists a header that it cannot find as the source spells it.
        language = "-xc" if source.is_c else "-xc++"
        command = [*toolchain.cxx_command(), language, *self._copts, "-MM", "-MG"]
        return self._run([*command, os.path.join(".", source.path)]).split()

    @cached_property
    def _cpp(self) -> list[str]:
        """The command for C++, without the author's flags."""
        language = [self.kind.standard, *words_of("CXXFLAGS")]
        return [*self.kind.cxx, *self._common, *language, *self.kind.copts, "-pipe"]

    def _object(self, source: Source) -> Path:
        as_c = [*self.kind.cxx, "-xc", *self._common, *words_of("CFLAGS")]
        command = [*(as_c if source.is_c else self._cpp), *self._copts]
        cuda = self._cuda if source.is_cuda or self.kind.abi == "native" else None
        if cuda:
            command += ["-DGOOGLE_CUDA=1", "-iquote", str(cuda.root)]
            command += [f"-isystem{folder}" for folder in cuda.includes]
        path = os.path.join(".", source.path) if str(source.path)[0] in "-@" else str(source.path)

        def compile_source(folder: Path) -> Iterable[Path]:
            output, precompiled = folder / "op.o", []
            whole: list[str | Path]
            if cuda and source.is_cuda:
                flags = [word for word in command[len(self.kind.cxx) :] if word != "-pipe"]
                whole = [*cuda.command(self.kind.cxx, flags, self._cuda_copts, path, output)]
            else:
                whole = [*command]
                if preamble := not source.is_c and self._preamble(source, command):
                    precompiled = toolchain.dependencies(Path(), preamble.with_suffix(".d"))
                    whole += ["-include", preamble]
                whole += ["-MD", "-MF", folder / "op.d", "-o", output, "-c", path]
            warnings = self._run(whole)
            name = self._names.get(path, path)
            print(warnings.replace(path, name), end="", file=sys.stderr)
            read = [*dict.fromkeys(precompiled + toolchain.dependencies(Path(), folder / "op.d"))]
            if any("/tf2xla/" in str(each) for each in [*read, *source.includes()]):
                (folder / _WITH_XLA).touch()
            included = [str(each) for each in read if each != source.path and self._may_vary(each)]
            inputs = self._inputs(read, [*command, *self._cuda_copts], source)
            found = headers.found_by_asking([source.path, *inputs])
            (folder / _READ).write_text(json.dumps([included, found]))
            return inputs

        # Debug information holds the working folder.
        place = Path.cwd() if "-g" in command else None
        for_cuda: list[object] = []
        if cuda and source.is_cuda:
            for_cuda = [cuda.options, self._cuda_copts, _programs(list(map(str, cuda.tools)))]
        recipe = [self._tools, command, source.path, digest(source.content), place, for_cuda]
        folder = self.cache.folder(recipe, compile_source)
        included, found = json.loads((folder / _READ).read_bytes())
        contents = [digest(source.content), *digests_of_inputs(folder, included)]
        _, flags = headers.split_folders(command)
        self._contents[source] = [flags, for_cuda, contents, found]
        return folder

    def _may_vary(self, path: Path) -> bool:
        """The recipe covers what lies in the cache, the SDK and TensorFlow."""
        return not path.is_relative_to(self.cache.root / "load") and not self._is_ours(path)

    def _inputs(self, read: list[Path], command: list[str], *sources: Source) -> list[Path]:
        """The files that the compiler read, and the places where a new one would take over."""
        searched = headers.searched_folders(command)
        editable = [each for each in searched if self._may_vary(each) and each != sdk.HOME]
        files = [source.path for source in sources if not source.is_inline]
        near = [folder.absolute() for folder in [*editable, *(file.parent for file in files)]]
        varying = [*filter(self._may_vary, read)]
        authors = [each for each in varying if any(map(each.absolute().is_relative_to, near))]
        authors += [source.path for source in sources]
        return [*varying, *headers.hiding_places(read, authors, searched, editable)]

    def _preamble(self, source: Source, command: list[str]) -> Path | None:
        """A precompiled header, which has those at the source's start."""
        names = list(takewhile(self.kind.is_fixed_header, source.leading_includes()))
        if not any("/" in name for name in names) or not system.IS_LINUX:
            return None
        # The preamble lies elsewhere, so it would miss a header beside the source.
        if any(os.path.isfile(source.path.parent / name) for name in names):
            return None
        recipe = [self._tools, command, names]
        # TensorFlow's take as long as three builds, which only repays an author who edits.
        if self.kind.abi == "native" and not self.cache.find(["seen", recipe]):
            self.cache.folder(["seen", recipe], lambda _: None)
            return None

        def precompile(folder: Path) -> Iterable[Path]:
            if self.kind.abi == "native":
                print("tfop: precompiling TensorFlow's headers, once.", file=sys.stderr)
            header, listing = folder / "preamble.h", folder / "preamble.d"
            header.write_text("".join(f'#include "{name}"\n' for name in names))
            outputs: Command = ["-MD", "-MF", listing, "-o", f"{header}.gch"]
            self._run([*command, "-xc++-header", header, *outputs])
            return self._inputs(toolchain.dependencies(Path(), listing), command)

        with suppress(UserError):  # The source's own build tells what is wrong.
            return self.cache.folder(recipe, precompile) / "preamble.h"
        return None

    def _runtime(self) -> Path:
        """The stub, and the objects that every library links."""
        link = partial(toolchain.link_command, self.kind.cxx)

        def build(folder: Path) -> None:
            stub = sdk.HOME / Portable(sdk.HOME, sdk.HOME).stub_source
            commands: list[Command] = [
                [
                    *self._cpp,
                    *self.kind.runtime_copts,
                    *_as_one(sources),
                    "-o",
                    folder / f"{number}.o",
                ]
                for number, sources in enumerate(self.kind.runtime)
            ]
            commands.append([*link(STUB.name), *STUB_FLAGS, stub, "-o", folder / STUB.name])
            if debugging.needs_tsan_edges(self._own_linkopts):
                edges = sdk.HOME / debugging.TSAN_EDGES
                commands.append([*self._cpp, debugging.NO_TSAN, "-c", edges, "-o", folder / "t.o"])
            toolchain.in_parallel(partial(self._run, command) for command in commands)

        return self.cache.folder(["runtime", self._tools, self._cpp, self._own_linkopts], build)

    def _link(self, objects: list[Path], runtime: Path, folder: Path) -> Iterable[Path]:
        linked, stub, kind = folder / "unchecked.so", runtime / STUB.name, self.kind
        is_with_xla = any((each / _WITH_XLA).exists() for each in objects)
        self._run(
            [
                *toolchain.link_command(kind.cxx, LIBRARY),
                *(each / "op.o" for each in objects),
                *sorted(runtime.glob("*.o")),
                f"-o{linked}",
                *(f"-Wl,--wrap={symbol}" for symbol in kind.wrapped),
                *(*self._linkopts, *kind.link_flags(stub, is_with_xla), *self._own_linkopts),
            ]
        )
        library = folder / LIBRARY
        files = [linked, stub, kind.host, kind.needs, library, library.with_suffix(".json")]
        self._run([sys.executable, "-ISB", PRIVATE / "check_library.py", kind.abi, *files, ""])
        linked.unlink()
        self.cache.prune()
        return _linked_files(self._linkopts)
