"""Predicts what the dynamic linker would make of a library, and names the cause of a failure."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.doctor import elf
from tfop.doctor.elf import Elf
from tfop.doctor.report import Refusal
from tfop.doctor.target_script import Bindings, TensorFlow
from tfop.project import versions
from tfop.project.supported import BUILT_FOR_SYMBOL, FRAMEWORK_LIBRARY, OP_KERNEL_TYPEINFO

_OP_REGISTRY = "_ZN10tensorflow10OpRegistry6GlobalEv"
_CORE = (OP_KERNEL_TYPEINFO, _OP_REGISTRY)
_TENSORFLOWS = re.compile(r"TF_|_Z.*(10tensorflow|3tsl|4absl|3xla|6google8protobuf)")
_CUDA_RUNTIME = re.compile(r"cuda[A-Z]|__cuda[A-Z]")
_CUDA_DRIVER = re.compile(r"cu[A-Z]")
_OLD_STRING = re.compile(r"_ZNK?Ss")
_LINK_CUDA = "Link with -lcudart_static, before TensorFlow's library."


def uses_tensorflow(library: Elf) -> bool:
    symbols = library.undefined | ({_OP_REGISTRY} & library.defined)
    return any(re.match(r"TF_|_Z.*10tensorflow", name) for name in symbols) or any(
        name.startswith("libtensorflow") for name in library.needed
    )


def uses_cpp_api(library: Elf) -> bool:
    return any("10tensorflow" in name for name in library.undefined)


def _shown(symbols: Iterable[str]) -> str:
    first, *others = sorted(symbols, key=lambda name: (len(name), name))
    if first.startswith("_Z"):
        with suppress(UserError):
            first = run(["c++filt", first], "", quiet=True).strip()
    return f"{first} and {len(others)} more" if others else first


@cache
def _system_libraries() -> str:
    try:
        return run(["/sbin/ldconfig", "-p"], "", quiet=True)
    except UserError:
        return ""


# The libraries of a package share their dependencies, which may be large.
_read_dependency = cache(elf.read)


def find_needed(name: str, user: Elf) -> Elf | None:
    """Finds the file that the system would load for a library that `user` needs."""
    own = [re.sub(r"\$\{?ORIGIN\}?", lambda _: str(user.path.parent), f) for f in user.search_path]
    folders = [*own, *os.environ.get("LD_LIBRARY_PATH", "").split(":"), "/usr/lib", "/usr/lib64"]
    cached = re.findall(rf"(?m)^\t{re.escape(name)} .* => (.*)$", _system_libraries())
    for path in [*(Path(os.path.realpath(f), name) for f in folders if f), *map(Path, cached)]:
        if os.path.isfile(path) and (found := _read_dependency(path)).machine == user.machine:
            return found
    return None


class BuiltFor(NamedTuple):
    version: str  # This is a minor version or a nightly.
    evidence: str = ""


def built_for(library: Elf) -> BuiltFor | None:
    """A native library may show its version in a symbol of tfop's, or in its headers' paths."""
    if not uses_cpp_api(library):
        return None
    for name in library.defined:
        if match := re.fullmatch(rf"{BUILT_FOR_SYMBOL}(\d+)_(\d+)(?:_(dev\d+))?", name):
            major, minor, nightly = match.groups()
            return BuiltFor(f"{major}.{minor}.0-{nightly}" if nightly else f"{major}.{minor}")
    for header in sorted(library.headers):
        site = Path(header.rpartition("tensorflow/include/")[0])
        for folder in site.glob("tensorflow*.dist-info") if site.is_absolute() else ():
            if match := re.fullmatch(r"tensorflow(?:_cpu)?-(\d+\.\d+)\..*", folder.name):
                return BuiltFor(match[1], f" (it names the headers in {site})")
    return None


class Linking:
    def __init__(self, library: Elf, tensorflow: TensorFlow, bindings: Bindings) -> None:
        self._library, self._tensorflow, self._bindings = library, tensorflow, bindings
        self._rebuild = f"Rebuild it against TensorFlow {tensorflow.version}"

    def check(self) -> None:
        """Raises the first cause. One fault often brings the symptoms of a later one."""
        check_architecture(self._library, Path(self._tensorflow.libc))
        self._check_framework()
        self._check_cxx_library()
        self._check_string_abi()
        others = self._other_libraries()
        self._check_system_versions()
        missing = set(self._bindings.unbound).difference(
            *(each.defined for each in others.values())
        )
        self._check_version(missing)
        self._check_cuda(missing, others)
        if missing:
            message = f"It uses {_shown(missing)}, which nothing that it links defines."
            fix = "Link the source or the library that has it. -Wl,-z,defs finds this at link time."
            raise Refusal("undefined_symbol", message, fix)

    def _check_framework(self) -> None:
        library = self._library
        frameworks = [name for name in library.needed if name.startswith("libtensorflow")]
        if _OP_REGISTRY in library.defined:
            raise bundled("It holds a copy of TensorFlow's framework")
        for name in (name for name in frameworks if name not in self._bindings.loaded):
            if re.search(r"-[0-9a-f]{8}", name):
                raise bundled(f"It links {name}, a renamed copy of TensorFlow's library")
            if self._tensorflow.is_monolithic:
                raise self._monolithic()
            raise Refusal(
                "missing_framework",
                f"It needs {name}, which TensorFlow {self._tensorflow.version} does not have.",
                f"{self._rebuild}, linking {FRAMEWORK_LIBRARY}.",
            )
        unbound = self._bindings.unbound
        is_linked = any(map(self._is_tensorflows, self._bindings.loaded.values()))
        if not is_linked and any(name.startswith("TF_") or name in _CORE for name in unbound):
            if self._tensorflow.is_monolithic:
                raise self._monolithic()
            raise Refusal(
                "missing_framework",
                f"It uses TensorFlow, but does not link {FRAMEWORK_LIBRARY}.",
                "Link it with the flags of tf.sysconfig.get_link_flags(), after its objects.",
            )

    def _is_tensorflows(self, path: str | None) -> bool:
        return path is not None and Path(path).resolve().is_relative_to(self._tensorflow.folder)

    def _monolithic(self) -> Refusal:
        return Refusal(
            "monolithic_host",
            f"This TensorFlow is monolithic: it has no {FRAMEWORK_LIBRARY} to serve the library.",
            "Install pip's TensorFlow, or rebuild the op against this one "
            "(see docs/how-to/other-languages.md).",
        )

    def _check_cxx_library(self) -> None:
        names = [name for name in self._bindings.unbound if "10tensorflow" in name]
        is_libcxx = self._tensorflow.uses_libcxx
        mark = r"cxx11|St\d+[a-z]" if is_libcxx else r"St3__1"
        if other := [name for name in names if re.search(mark, name)]:
            ours, theirs = ("libstdc++", "libc++") if is_libcxx else ("libc++", "libstdc++")
            raise Refusal(
                "cxx_library",
                f"It is built with {ours}, and TensorFlow {self._tensorflow.version} with "
                f"{theirs}, so it lacks {_shown(other)}.",
                f"{self._rebuild}, with -stdlib={theirs}.",
            )

    def _check_string_abi(self) -> None:
        if self._tensorflow.uses_libcxx:
            return
        unbound = self._bindings.unbound
        # The string ABI is no part of a C function's name.
        missing = [name for name in unbound if name.startswith("_Z") and _TENSORFLOWS.match(name)]
        has_new = any("cxx11" in name for name in self._library.undefined)
        has_old = any(map(_OLD_STRING.match, self._library.undefined))
        if self._tensorflow.string_abi:
            is_other = not has_new and (any("Ss" in name for name in missing) or has_old)
        else:
            is_other = any("cxx11" in name for name in missing)
        if is_other and missing:
            raise Refusal(
                "string_abi",
                f"It is built with the other C++ string ABI, so it lacks {_shown(missing)}.",
                f"Rebuild it with -D_GLIBCXX_USE_CXX11_ABI={self._tensorflow.string_abi}.",
            )

    def _other_libraries(self) -> dict[str, Elf]:
        """Finds the libraries that loading would add to the process."""
        found: dict[str, Elf] = {}
        users = [self._library]
        for user in users:
            for name in user.needed:
                if name in found or name in self._bindings.loaded:
                    continue
                if other := find_needed(name, user):
                    found[name] = other
                    users.append(other)
                elif user is self._library:  # The process may have what the others need.
                    raise _not_found(name)
        return found

    def _check_system_versions(self) -> None:
        for name, needed in self._library.needed_versions.items():
            if name.startswith("libtensorflow") or name not in self._bindings.loaded:
                continue
            provider = _read_dependency(Path(self._bindings.loaded[name]), symbols=False)
            if lacking := sorted(set(needed) - provider.defined_versions, key=_numbers):
                family = lacking[-1].partition("_")[0] + "_"
                has = [each for each in provider.defined_versions if each.startswith(family)]
                newest = max(has, key=_numbers, default="no such version")
                raise Refusal(
                    "glibc",
                    f"It needs {lacking[-1]}, but this system's {name} has {newest} at most.",
                    "Use a newer Linux, or rebuild it on this one or with `make release`.",
                )

    def _check_cuda(self, missing: set[str], others: dict[str, Elf]) -> None:
        if unresolved := [n for n in missing if _CUDA_RUNTIME.match(n) or _CUDA_DRIVER.match(n)]:
            fix = _LINK_CUDA if any(map(_CUDA_RUNTIME.match, unresolved)) else "Link with -lcuda."
            raise Refusal("cuda_unresolved", f"Nothing defines CUDA's {_shown(unresolved)}.", fix)
        order = self._library.needed
        tensorflow = next(
            (i for i, name in enumerate(order) if "libtensorflow" in name), len(order)
        )
        earlier = [others[name] for name in order[:tensorflow] if name in others]
        defined_earlier = {name for each in earlier for name in each.defined}
        misbound = [
            name
            for name in filter(_CUDA_RUNTIME.match, self._library.undefined)
            if self._is_tensorflows(self._bindings.cuda_providers.get(name))
            and (name in self._bindings.global_cuda or name not in defined_earlier)
        ]
        if misbound:
            raise Refusal(
                "cuda_misbound",
                f"Its calls to {_shown(misbound)} bind to TensorFlow's own CUDA stubs, and not to "
                "the runtime that it was compiled for.",
                _LINK_CUDA,
            )

    def _check_version(self, missing: set[str]) -> None:
        version = self._tensorflow.version
        built = built_for(self._library)
        if built and built.version != versions.abi_version(version):
            raise Refusal(
                "tensorflow_version",
                f"It was built for TensorFlow {built.version}{built.evidence}, but {version} is "
                "installed. Even if it loads, it may read garbage.",
                f'{self._rebuild}, or pip install "{versions.installing(built.version)}".',
            )
        if not built and (difference := self._difference(missing)):
            raise Refusal(
                "tensorflow_version",
                f"It was built for another TensorFlow than {version}: {difference}.",
                f"{self._rebuild}, or install the version that it was built for.",
            )

    def _difference(self, missing: set[str]) -> str | None:
        if lacking := list(filter(_TENSORFLOWS.match, missing)):
            return f"this one lacks {_shown(lacking)}"
        path = self._bindings.loaded.get(FRAMEWORK_LIBRARY)
        if not path or not uses_cpp_api(self._library):
            return None
        defined = _read_dependency(Path(path), symbols=False).defined_versions
        needed = set(self._library.needed_versions.get(FRAMEWORK_LIBRARY, []))
        # Since 2.22, each of the framework's symbols has the version `tensorflow`.
        if needed - defined or "tensorflow" in defined - needed:
            return "its symbols have other version tags"
        return None


def check_architecture(library: Elf, local_file: Path) -> None:
    if library.machine != (here := elf.machine_of(local_file)):
        message = f"It is built for another architecture ({library.machine})."
        raise Refusal("architecture", message, f"Get or make a build for this one ({here}).")


def bundled(finding: str) -> Refusal:
    return Refusal(
        "bundled_framework",
        f"{finding}. Ops register with that copy, where the running TensorFlow never looks.",
        f"Link {FRAMEWORK_LIBRARY} dynamically, and give auditwheel --exclude 'libtensorflow*'.",
    )


def _not_found(name: str) -> Refusal:
    message = f"It needs {name}, which is not on this system."
    if name.startswith("libcuda.so"):
        return Refusal("cuda_unresolved", message, "Install NVIDIA's driver.")
    if name.startswith(("libcu", "libnv")):
        return Refusal("cuda_unresolved", message, f"Add it to LD_LIBRARY_PATH. Or: {_LINK_CUDA}")
    return Refusal("missing_library", message, "Install it, or ship it with auditwheel repair.")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
