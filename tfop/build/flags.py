"""The compiler's and the linker's flags for an op, as Bazel would give them."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import words_of
from tfop.build.cuda import Cuda
from tfop.build.sdk import Sdk
from tfop.environments import cc_packages
from tfop.project import Project, bazelrc
from tfop.project.libraries import C_SUFFIX
from tfop.project.targets import (
    CC_PACKAGES,
    TENSORFLOW,
    TENSORFLOW_HEADERS,
    Dependency,
    Library,
    Op,
    closure,
    link_order,
)
from tfop.project.toolkits import TensorFlow

# Bazel's toolchain adds these under `-c opt`.
OPTIMISED = [
    *("-U_FORTIFY_SOURCE", "-fstack-protector", "-Wall", "-Wunused-but-set-parameter"),
    *("-Wno-free-nonheap-object", "-fno-omit-frame-pointer", "-g0", "-O2", "-D_FORTIFY_SOURCE=1"),
    *("-DNDEBUG", "-ffunction-sections", "-fdata-sections", "-fPIC"),
]
_NO_CLOCK = [
    "-Wno-builtin-macro-redefined",
    *(f'-D__{macro}__="redacted"' for macro in ("DATE", "TIMESTAMP", "TIME")),
]


def _stub_flags(stub: Path) -> list[str]:
    return ["-Wl,--push-state,--no-as-needed", str(stub), "-Wl,--pop-state"]


def _sees_cuda(op: Op, source: Path) -> bool:
    return source in op.cuda_srcs if op.abi == "portable" else bool(op.cuda_srcs)


class Flags:
    def __init__(
        self,
        project: Project,
        sdk: Sdk,
        tensorflow: TensorFlow,
        cuda: Cuda | None,
        options: bazelrc.Flags,
    ) -> None:
        self._project, self._sdk, self._options = project, sdk, options
        self._tensorflow, self._cuda = tensorflow, cuda

    @cached_property
    def _packages(self) -> dict[str, Any]:
        if not system.IS_LINUX:
            raise UserError(
                f"cc-packages need Linux, and this is {system.NAME}. Build that code from source "
                "in a cc_library, or use a container."
            )
        return cc_packages.provide(self._project)

    def _package(self, label: str) -> tuple[Path, dict[str, list[str]]]:
        """Returns the folder of all packages, and the description of this one."""
        if (name := label.removeprefix(CC_PACKAGES)) not in self._packages["targets"]:
            known = ", ".join(self._packages["targets"]) or "none"
            raise UserError(
                f"deps has {label}, but the packages are: {known}. Mend the label, or add "
                f'"{name}" to cc-packages, under [tool.tfop] in pyproject.toml.'
            )
        folder = Path(self._packages["folder"]).relative_to(self._project.downloads)
        return Path(".tfop/downloads", folder), self._packages["targets"][name]

    def _defines(self, dep: Dependency) -> list[str]:
        if isinstance(dep, Library):
            return dep.defines
        if dep in (TENSORFLOW, TENSORFLOW_HEADERS):
            return list(self._tensorflow.defines)
        return self._package(dep)[1]["defines"] if dep.startswith(CC_PACKAGES) else []

    def _includes(self, dep: Dependency) -> list[Path]:
        if isinstance(dep, Library):
            return dep.includes
        if dep in (TENSORFLOW, TENSORFLOW_HEADERS):
            return [self._tensorflow.folder / name for name in self._tensorflow.includes]
        if not dep.startswith(CC_PACKAGES):
            return []
        folder, package = self._package(dep)
        return [folder / name for name in package["includes"]]

    def _as_library(self, op: Op, cuda: Cuda | None) -> tuple[Library, list[Path]]:
        """Returns the cc_library that custom_op makes, and the include folders that come last."""
        includes = cuda.includes if cuda else []
        if op.abi == "portable":
            copts = [*self._sdk.portable_flags["PORTABLE_COPTS"], *op.copts]
            library = Library(op.name, op.package, copts=copts, includes=includes, deps=op.deps)
            return library, [self._sdk.folder / "portable/guard"]
        library = Library(
            op.name,
            op.package,
            copts=[*self._tensorflow.op_copts, *op.copts],
            local_defines=["GOOGLE_CUDA=1"] if cuda else [],
            includes=includes,
            deps=[TENSORFLOW_HEADERS, *op.deps],
        )
        xla = self._tensorflow.xla_includes if op.xla_srcs else []
        return library, [self._tensorflow.folder / name for name in xla]

    def _of_the_user(self, standard: str | None) -> list[str]:
        """Returns those of .bazelrc and the variables, for C++ of this standard, or else for C."""
        common = [*self._options.copt, *words_of("CPPFLAGS")]
        if standard:
            return [*common, standard, *self._options.cxxopt, *words_of("CXXFLAGS")]
        return [*common, "-xc", *self._options.conlyopt, *words_of("CFLAGS")]

    def compile(self, target: Op | Library, source: Path, abi: str) -> list[str]:
        """`abi` is that of the op that the code goes into."""
        cuda = self._cuda if isinstance(target, Op) and _sees_cuda(target, source) else None
        library, last = self._as_library(target, cuda) if isinstance(target, Op) else (target, [])
        defines = [
            d for dep in closure([library], dependents_first=False) for d in self._defines(dep)
        ]
        includes = [folder for dep in closure([library]) for folder in self._includes(dep)]
        quoted = [".", str(self._sdk.folder)]
        if cuda:
            quoted.append(str(cuda.root))
        standard = self._tensorflow.std_flag if abi == "native" else "-std=c++17"
        return [
            *OPTIMISED,
            *(f"-D{define}" for define in [*dict.fromkeys(defines), *library.local_defines]),
            *(word for folder in dict.fromkeys(quoted) for word in ("-iquote", folder)),
            *(f"-isystem{folder}" for folder in dict.fromkeys([*includes, *last])),
            *self._of_the_user(None if source.suffix == C_SUFFIX else standard),
            *library.copts,
            *_NO_CLOCK,
        ]

    def compile_runtime(self, *, is_optimised: bool = True) -> list[str]:
        """They name no folder of the project's, so that projects share the objects."""
        # -O0 would compile little sooner, and give far more code to link and to ship. zig takes -Og
        # for a debug build, with another C++ library.
        level = ["-Og"] if system.IS_LINUX and not is_optimised else []
        portable = self._sdk.portable_flags["PORTABLE_COPTS"]
        return [*OPTIMISED, *level, *self._of_the_user("-std=c++17"), *portable]

    def link(self, op: Op) -> list[str]:
        """Returns those of the op and of its deps. They follow all objects and archives."""
        flags = list(op.linkopts)
        for dep in link_order(op.deps):
            if isinstance(dep, Library):
                flags += dep.linkopts
            elif dep.startswith(CC_PACKAGES):
                name = dep.removeprefix(CC_PACKAGES)
                if op.abi == "native" and name in cc_packages.IN_TENSORFLOW:
                    raise UserError(
                        f"A native op gets Abseil and protobuf from TensorFlow, but {op.name} "
                        f'depends on {dep}. Remove that from deps, or set abi = "portable".'
                    )
                kinds = ["link", "portable"] if op.abi == "portable" else ["link"]
                flags += [f"-Wl,@{self._package(dep)[0] / name}.{kind}" for kind in kinds]
        return [*flags, *self._options.linkopt]

    def link_native(self, op: Op, stub: Path) -> list[str]:
        """These link TensorFlow, as tf/private/native_op.bzl does."""
        tensorflow = self._tensorflow
        if tensorflow.stub_serves and not op.xla_srcs:
            return [*_stub_flags(stub), *tensorflow.version_linkopts]
        # They go by name, since a library with no soname would be recorded by its path.
        flags = [f"-L{tensorflow.folder / 'lib'}", f"-l:{tensorflow.identity.library}"]
        if op.xla_srcs:
            flags.append(f"-l:{tensorflow.runtime}")
        return [*flags, *tensorflow.linkopts]

    def link_portable(self, adapter: str, stub: Path) -> list[str]:
        """These serve one framework's adapter, as in tf/private/portable_op.bzl."""
        if not system.IS_LINUX:
            return [str(stub)] if adapter == "tf" and system.NAME == "macOS" else []
        own = {
            "tf": [*_stub_flags(stub), "-ldl"],
            "lite": self._sdk.portable_flags["LITE_LINKOPTS"],
        }
        exports = self._sdk.folder / "portable" / ("lite" if adapter == "lite" else "")
        script = f"--version-script={exports / 'exports.lds'}"
        return [*own.get(adapter, ["-ldl"]), "-Xlinker", script, "-pthread"]
