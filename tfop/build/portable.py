"""What a portable op is built with, as portable/BUILD and tf/private/portable_op.bzl have it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from pathlib import Path

from tfop.base import system
from tfop.build.toolchain import stub_flags
from tfop.project.targets import Op

# It has the name of TensorFlow's own library.
_STUB_NAMES = {"Windows": "tensorflow.dll", "macOS": "libtensorflow_framework.2.dylib"}
STUB = Path("portable/stub", _STUB_NAMES.get(system.NAME, "libtensorflow_framework.so.2"))
_STUB_ON_MACOS = [f"-Wl,-install_name,@rpath/{STUB.name}", "-Wl,-compatibility_version,0.0.0"]
STUB_FLAGS = ["-fPIC", *_STUB_ON_MACOS * (system.NAME == "macOS")]


class Portable:
    """Its paths are relative to `root`, which holds the SDK."""

    def __init__(self, root: Path, sdk: Path) -> None:
        self._root = root
        self._folder = sdk.relative_to(root) / "portable"
        self.guard = self._folder / "guard"
        self.stub_source = self._folder / "stub/stub.cc"
        # The sources that portable ops link, each set in the form of an op.
        self.runtime = self._sources("private", "systems")
        xla, cuda = self._sources("xla"), self._sources("cuda")
        self.imports = [self._sources("tf/windows")] * (system.NAME == "Windows")
        self.adapters = {
            "tf": [self._sources("tf"), xla, cuda],
            "lite": [self._sources("lite")],
            "jax": [self._sources("jax"), xla, cuda],
        }

    def _sources(self, *names: str) -> Op:
        folders = (self._root / self._folder / name for name in names)
        found = [path for folder in folders for path in sorted(folder.glob("*.cc"))]
        sources = [path.relative_to(self._root) for path in found]
        return Op("runtime", self._folder, sources, abi="portable")

    def parts(self, adapters: Iterable[str]) -> list[Op]:
        """The runtime and these adapters, with nothing twice."""
        parts = [self.runtime, *(part for name in adapters for part in self.adapters[name])]
        parts += self.imports * (self.adapters["tf"][0] in parts)
        return list({id(part): part for part in parts}.values())

    def exports(self, adapter: str) -> Path:
        return self._folder / adapter / "exports.lds"

    def _flags(self, name: str) -> list[str]:
        statements = ast.parse((self._root / self._folder / "flags.bzl").read_text()).body
        lists = {
            ast.unparse(s.targets[0]): s.value for s in statements if isinstance(s, ast.Assign)
        }
        return list(ast.literal_eval(lists[name]))

    def compile_flags(self) -> list[str]:
        return self._flags("PORTABLE_COPTS")

    def other_link_flags(self, adapter: str) -> list[str]:
        """For a library that needs no TensorFlow."""
        if not system.IS_LINUX:
            return []
        own = self._flags("LITE_LINKOPTS") if adapter == "lite" else ["-ldl"]
        return [*own, f"-Wl,--version-script={self.exports(adapter)}", "-pthread"]

    def link_flags(self, stub: Path, root: Path = Path()) -> list[str]:
        """`root` is needed by a linker that runs in another folder."""
        if not system.IS_LINUX:
            return [str(stub)] * (system.NAME == "macOS")
        exports = f"--version-script={root / self.exports('tf')}"
        return [*stub_flags(stub), "-Xlinker", exports, "-ldl", "-pthread"]
