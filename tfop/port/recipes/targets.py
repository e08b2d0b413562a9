"""What a recipe states about one library, and which of its flags still matter."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_WITH_A_VALUE = (
    *("-D", "-U", "-I", "-L", "-l", "-o", "-x", "-isystem", "-iquote", "-include", "-std"),
    *("-gencode", "-arch", "-code", "-ccbin", "-MF", "-MT", "-Xlinker", "-undefined"),
)
_FOR_THE_HOST = ("-Xcompiler", "--compiler-options")
# The build takes these from TensorFlow, or sets them itself.
_PROVIDED = re.compile(
    r"-[DU](_GLIBCXX_USE_CXX11_ABI|GOOGLE_CUDA|NDEBUG|_FORTIFY_SOURCE|EIGEN_MAX_ALIGN_BYTES"
    r"|__CUDA\w*|_MWAITXINTRIN_H_INCLUDED|_FORCE_INLINES|__STRICT_ANSI__)\b.*"
    r"|-l(:?(lib)?tensorflow.*|_?pywrap_tensorflow.*|cuda|cudart\w*|m|c|rt|pthread|dl|stdc\+\+"
    r"|g?omp|python.*|protobuf)"
)
# Other flags tune for one machine or one compiler, and change no result.
_KEPT = re.compile(
    r"-[DU]\w.*|-O(3|fast)|-std=(c|gnu)\+\+2\w|-m(sse[\d.]*|ssse3|avx2?|fma|f16c|popcnt|bmi2?)"
    r"|-f(no-)?(openmp|permissive|wrapv|strict-aliasing|(un)?signed-(char|zeros)|fp-contract=\w+"
    r"|[\w-]*(math|precision|float|cx-)[\w=-]*)"
)
_KEPT_FOR_NVCC = re.compile(r"--?(use_fast_math|ftz=\w+|fmad=\w+|(expt-)?extended-lambda)")

# conda-forge has these libraries, in the packages of these names.
_PACKAGES = {
    **{name: name for name in ("gmp", "gsl", "hdf5", "snappy", "zstd")},
    **{"bz2": "bzip2", "fftw3": "fftw", "fftw3f": "fftw", "jpeg": "libjpeg-turbo", "lz4": "lz4-c"},
    **{"png": "libpng", "webp": "libwebp-base", "z": "zlib", "zmq": "zeromq"},
}


def options(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yields each option with its value, if it has one. A file comes with an empty option."""
    remaining = iter(words)
    for word in remaining:
        name, _, value = word.partition("=")
        if name in _FOR_THE_HOST:
            yield from options(re.split(r"[, ]+", (value or next(remaining, "")).strip("\"'")))
        elif word in _WITH_A_VALUE:
            yield word, next(remaining, "")
        elif joined := re.fullmatch(r"(-[DUILl]|-isystem|-iquote)(.+)", word):
            yield joined[1], joined[2]
        elif word:
            yield (word, "") if word.startswith("-") else ("", word)


def inside(root: Path, folder: Path, name: str) -> Path | None:
    """Returns the path from the root to a file that a command in `folder` names."""
    path = Path(os.path.normpath(root / folder / name))
    return path.relative_to(root) if path.is_relative_to(root) else None


def stem_of(library: str) -> str:
    """It is the same for `-lx`, `libx.a` and `_x.cpython-38-x86_64-linux-gnu.so`."""
    return Path(library).name.partition(".")[0].removeprefix("lib").strip("_")


def _extend(items: list[Any], more: Iterable[object]) -> None:
    items[:] = dict.fromkeys([*items, *more])


@dataclass(eq=False)
class Target:
    """A library or an object file. Paths start at the project's root."""

    output: Path
    recipe: Path | None = None  # With none, it is a guess from the includes.
    sources: list[Path] = field(default_factory=list)
    headers: list[Path] = field(default_factory=list)
    forced_headers: list[Path] = field(default_factory=list)  # These follow -include.
    protos: list[Path] = field(default_factory=list)
    include_folders: list[Path] = field(default_factory=list)
    copts: list[str] = field(default_factory=list)
    cuda_copts: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)  # These follow -l.
    deps: list[str] = field(default_factory=list)  # These are labels of other repositories.

    # These of its sources and flags belong only to a build with CUDA, or to one without.
    with_cuda: list[Path | str] = field(default_factory=list)
    without_cuda: list[Path | str] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return [*self.sources, *self.headers, *self.protos]

    def add(self, other: Target) -> None:
        for name, items in vars(other).items():
            if isinstance(items, list):
                _extend(getattr(self, name), items)

    def add_build_without_cuda(self, other: Target) -> None:
        ours: list[Path | str] = [*self.sources, *self.copts]
        others: list[Path | str] = [*other.sources, *other.copts]
        self.with_cuda = [each for each in ours if each not in others]
        self.without_cuda = [each for each in others if each not in ours]
        self.add(other)

    def clashing_macros(self) -> list[str]:
        """Finds those that one build gives two values, in two of its sources."""
        flags = [x for x in self.copts if x.startswith("-D") and x not in self.without_cuda]
        values = {(name, value or "1") for name, _, value in (x[2:].partition("=") for x in flags)}
        return sorted(
            name for name, count in Counter(name for name, _ in values).items() if count > 1
        )

    def packages(self) -> list[str]:
        return sorted({_PACKAGES[each] for each in self.libraries if each in _PACKAGES})

    def machines_libraries(self) -> list[str]:
        return [each for each in self.libraries if each not in _PACKAGES]

    def add_flags(self, words: Iterable[str], root: Path, folder: Path) -> None:
        for option, value in options(words):
            flag = option + value
            if _PROVIDED.fullmatch(flag) or (str(root) in flag and option == "-D"):
                continue
            if option in ("-I", "-isystem", "-iquote"):
                _extend(self.include_folders, filter(None, [inside(root, folder, value)]))
            elif option == "-include" and (header := inside(root, folder, value)):
                _extend(self.forced_headers, [header])
            elif option == "-l":
                _extend(self.libraries, [value])
            elif _KEPT.fullmatch(flag):
                _extend(self.copts, [flag])
            elif _KEPT_FOR_NVCC.fullmatch(flag):
                _extend(self.cuda_copts, [flag])


def with_own_libraries(targets: list[Target]) -> list[Target]:
    """Builds the library's other libraries into each target that links them."""
    by_stem = {stem_of(each.output.name): each for each in reversed(targets)}
    for target in targets:
        taken = {target}
        while names := [
            x for x in target.libraries if by_stem.get(stem_of(x), target) not in taken
        ]:
            taken.add(other := by_stem[stem_of(names[0])])
            target.add(other)
        target.libraries = [x for x in target.libraries if stem_of(x) not in by_stem]
    return targets
