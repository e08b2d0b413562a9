"""What the BUILD files describe. Paths are relative to the root of the project."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tfop.project import op_rules, packages


@dataclass(frozen=True, eq=False)
class Library:
    """One cc_library."""

    name: str
    package: Path
    srcs: list[Path] = field(default_factory=list)
    copts: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    local_defines: list[str] = field(default_factory=list)
    includes: list[Path] = field(default_factory=list)
    linkopts: list[str] = field(default_factory=list)
    alwayslink: bool = False
    deps: list[Dependency] = field(default_factory=list)
    hdrs: list[Path] = field(default_factory=list)


# A string is the label of a target that tfop provides, such as @cc_packages//:zstd.
Dependency = Library | str
CC_PACKAGES = "@cc_packages//:"
TENSORFLOW_HEADERS = "@local_config_tf//:tf_header_lib"
TENSORFLOW = "@local_config_tf//:libtensorflow_framework"
PORTABLE = "@tensorflow_custom_ops//portable:op"


def _search(
    deps: list[Dependency], direction: Callable[[list[Dependency]], Iterator[Dependency]]
) -> tuple[list[Dependency], list[Dependency]]:
    """The orders in which a depth-first search enters and leaves each. It has no recursion."""
    entered: dict[Dependency, None] = {}
    left: list[Dependency] = []
    path: list[Dependency] = []
    remaining = [direction(deps)]
    while remaining:
        dep = next(remaining[-1], None)
        if dep is None:
            remaining.pop()
            if path:
                left.append(path.pop())
        elif dep not in entered:
            entered[dep] = None
            path.append(dep)
            remaining.append(direction(dep.deps if isinstance(dep, Library) else []))
    return list(entered), left


def closure(deps: list[Dependency], *, dependents_first: bool = True) -> list[Dependency]:
    """Lists each once, in the order of a depth-first search."""
    entered, left = _search(deps, iter)
    return entered if dependents_first else left


def link_order(deps: list[Dependency]) -> list[Dependency]:
    """Lists each after all that depend on it, and otherwise from left to right."""
    _, left = _search(deps, reversed)
    return left[::-1]


@dataclass(frozen=True)
class Op:
    """One custom_op."""

    name: str
    package: Path
    srcs: list[Path]
    hdrs: list[Path] = field(default_factory=list)
    cuda_srcs: list[Path] = field(default_factory=list)
    data: list[Path] = field(default_factory=list)
    copts: list[str] = field(default_factory=list)
    cuda_copts: list[str] = field(default_factory=list)
    linkopts: list[str] = field(default_factory=list)
    py_deps: list[Op] = field(default_factory=list)
    abi: str = "native"
    xla_srcs: list[Path] = field(default_factory=list)
    lite: bool = False
    import_name: str = ""  # The argument `package`.
    borrowed: list[Path] = field(default_factory=list)  # The files of python_package deps.
    deps: list[Dependency] = field(default_factory=list)
    own_library: str = ""  # The argument `library`.
    jax: bool = False
    torch: bool = False

    @property
    def _paths(self) -> op_rules.Paths:
        return op_rules.paths_of(self.name, self.own_library)

    @property
    def library(self) -> Path:
        return self.package / self._paths.library

    @property
    def record(self) -> Path:
        return self.package / self._paths.record

    def library_for(self, framework: str) -> Path:
        """Takes one of OTHER_FRAMEWORKS, whether the op asks for that or not."""
        return self.package / self._paths.others[framework]

    @property
    def functions(self) -> list[Path]:
        """The build writes this module for a portable op, and its type stub."""
        module = self.package / self._paths.functions
        return [module, module.with_suffix(".pyi")] if self.abi == "portable" else []

    def missing_package_files(self, root: Path) -> dict[Path, str]:
        """Gives the text of each file that the build adds, to make a package of the folder."""
        if self.abi != "portable" or (root / self.package / "__init__.py").exists():
            return {}
        texts = op_rules.package_files_of(self.name).items()
        return {
            self.package / x: text for x, text in texts if not (root / self.package / x).exists()
        }

    @property
    def other_libraries(self) -> dict[str, Path]:
        """Maps each framework besides TensorFlow that the op asks for to its library."""
        return {x: self.library_for(x) for x in op_rules.other_libraries_of(self)}

    def test_of(self, name: str) -> Path:
        """`name` is the custom_op's own, or that of an op which shares its library."""
        return self.package / op_rules.paths_of(name, self.own_library).test

    @property
    def snapshot(self) -> Path:
        return self.package / self._paths.snapshot

    def python_folder(self, root: Path) -> Path | None:
        """The first package on the way from the BUILD file to the library."""
        if not self.own_library:
            return self.package
        folders = reversed(packages.parents_within(self.library, self.package))
        return next((f for f in folders if f.name and (root / f / "__init__.py").is_file()), None)

    def package_files(self, root: Path) -> list[Path]:
        """The files to ship that need no building."""
        folder = self.python_folder(root)
        return (packages.python_files(root, folder) if folder else []) + self.data + self.borrowed

    def import_root(self, root: Path) -> Path:
        if not (folder := self.python_folder(root)):
            return root / self.package
        return root / packages.top_folder(root, folder, self.import_name).parent


def with_dependencies(ops: list[Op]) -> list[Op]:
    found: dict[Path, Op] = {}
    for op in ops:
        for each in [op, *with_dependencies(op.py_deps)]:
            found.setdefault(each.library, each)
    return list(found.values())


def abi_of(ops: list[Op]) -> str:
    """The ABI that limits which TensorFlow can serve them all."""
    return "portable" if ops and all(op.abi == "portable" for op in ops) else "native"
