"""The compiler's flags for each source, as Bazel would give them."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import words_of
from tfop.build import debugging, toolchain
from tfop.build.cuda import Cuda
from tfop.build.portable import Portable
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

_NO_CLOCK = [
    "-Wno-builtin-macro-redefined",
    *(f'-D__{macro}__="redacted"' for macro in ("DATE", "TIMESTAMP", "TIME")),
]


def native_link_flags(
    tensorflow: TensorFlow, probed: Path, stub: Path, is_with_xla: bool
) -> list[str]:
    """As native_op.bzl has them."""
    if tensorflow.stub_serves and not is_with_xla:
        return [*toolchain.stub_flags(stub), *tensorflow.version_linkopts]
    # By name, since a library with no soname would be recorded by its path.
    names = [tensorflow.identity.library, *[tensorflow.runtime] * is_with_xla]
    return [f"-L{probed / 'lib'}", *(f"-l:{name}" for name in names), *tensorflow.linkopts]


def _sees_cuda(op: Op, source: Path) -> bool:
    return source in op.cuda_srcs if op.abi == "portable" else bool(op.cuda_srcs)


class Flags:
    def __init__(
        self,
        project: Project,
        probed: Path,
        tensorflow: TensorFlow,
        cuda: Cuda | None,
        config: str | None,
    ) -> None:
        """`probed` is the folder that the probe of TensorFlow laid out."""
        self._project, self._tensorflow, self._cuda = project, tensorflow, cuda
        # Relative paths keep the project's own out of the library.
        self._probed = self._relative(probed)
        self._portable = Portable(project.root, project.sdk)
        self._bazelrc = bazelrc.read(project.root, config)
        self.needs_tsan_edges = debugging.needs_tsan_edges(self._bazelrc.linkopt)

    def _relative(self, path: Path) -> Path:
        return Path(os.path.relpath(path, self._project.root))

    @cached_property
    def _packages(self) -> dict[str, Any]:
        if not system.IS_LINUX:
            raise UserError(
                f"cc-packages need Linux, and this is {system.NAME}. Build that code from source "
                "in a cc_library, or use a container."
            )
        return cc_packages.provide(self._project)

    def _package(self, label: str) -> tuple[Path, dict[str, list[str]]]:
        """The folder of all packages, and the description of this one."""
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
            return [self._probed / name for name in self._tensorflow.includes]
        if not dep.startswith(CC_PACKAGES):
            return []
        folder, package = self._package(dep)
        return [folder / name for name in package["includes"]]

    def _as_library(self, op: Op, cuda: Cuda | None) -> tuple[Library, list[Path]]:
        """The cc_library that custom_op makes, and the include folders that come last."""
        includes = [self._relative(folder) for folder in cuda.includes] if cuda else []
        if op.abi == "portable":
            copts = [*self._portable.compile_flags(), *op.copts]
            library = Library(op.name, op.package, copts=copts, includes=includes, deps=op.deps)
            return library, [self._portable.guard]
        library = Library(
            *(op.name, op.package),
            copts=[*self._tensorflow.op_copts, *op.copts],
            local_defines=["GOOGLE_CUDA=1"] * bool(cuda),
            includes=includes,
            deps=[TENSORFLOW_HEADERS, *op.deps],
        )
        xla = self._tensorflow.xla_includes * bool(op.xla_srcs)
        return library, [self._probed / name for name in xla]

    def compile(self, target: Op | Library, source: Path, abi: str) -> list[str]:
        """`abi` is that of the op that the code goes into."""
        cuda = self._cuda if isinstance(target, Op) and _sees_cuda(target, source) else None
        library, last = self._as_library(target, cuda) if isinstance(target, Op) else (target, [])
        defines = [
            d for dep in closure([library], dependents_first=False) for d in self._defines(dep)
        ]
        includes = [folder for dep in closure([library]) for folder in self._includes(dep)]
        quoted = [".", os.path.relpath(self._project.sdk, self._project.root)]
        quoted += [str(self._relative(cuda.root))] if cuda else []
        if source.suffix == C_SUFFIX:
            language = ["-xc", *self._bazelrc.conlyopt, *words_of("CFLAGS")]
        else:
            standard = self._tensorflow.std_flag if abi == "native" else "-std=c++17"
            language = [standard, *self._bazelrc.cxxopt, *words_of("CXXFLAGS")]
        return [
            *toolchain.COMPILE,
            *(f"-D{define}" for define in [*dict.fromkeys(defines), *library.local_defines]),
            *(word for folder in dict.fromkeys(quoted) for word in ("-iquote", folder)),
            *(f"-isystem{folder}" for folder in dict.fromkeys([*includes, *last])),
            *(*self._bazelrc.copt, *words_of("CPPFLAGS"), *language, *library.copts, *_NO_CLOCK),
        ]

    def link(self, op: Op) -> list[str]:
        """Those of the op and of its deps. They follow all objects and archives."""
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
        return [*flags, *self._bazelrc.linkopt]
