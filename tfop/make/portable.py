"""What a portable op is built with, as portable/BUILD and tf/private/portable_op.bzl have it."""

from __future__ import annotations

import ast
from pathlib import Path

from tfop.make.toolchain import stub_flags
from tfop.project.targets import Op

STUB = Path("portable/stub/libtensorflow_framework.so.2")


class Portable:
    """Its paths are relative to `root`, which holds the SDK."""

    def __init__(self, root: Path, sdk: Path) -> None:
        self._root = root
        self._folder = sdk.relative_to(root) / "portable"
        self.guard = self._folder / "guard"
        self.exports = self._folder / "tf/exports.lds"
        self.lite_exports = self._folder / "lite/exports.lds"
        self.stub_source = self._folder / "stub/stub.cc"
        # The sources that portable ops link, each set in the form of an op.
        self.runtime = self._sources("private")
        self.tensorflow_adapter = self._sources("tf")
        self.lite_adapter = self._sources("lite")

    def _sources(self, name: str) -> Op:
        found = sorted((self._root / self._folder / name).glob("*.cc"))
        sources = [path.relative_to(self._root) for path in found]
        return Op("runtime", self._folder, sources, abi="portable")

    def _flags(self, name: str) -> list[str]:
        statements = ast.parse((self._root / self._folder / "flags.bzl").read_text()).body
        lists = {
            ast.unparse(s.targets[0]): s.value for s in statements if isinstance(s, ast.Assign)
        }
        return list(ast.literal_eval(lists[name]))

    def compile_flags(self) -> list[str]:
        return self._flags("PORTABLE_COPTS")

    def lite_link_flags(self) -> list[str]:
        exports = f"-Wl,--version-script={self.lite_exports}"
        return [*self._flags("LITE_LINKOPTS"), exports, "-pthread"]

    def link_flags(self, stub: Path, root: Path = Path()) -> list[str]:
        """`root` is needed by a linker that runs in another folder."""
        exports = f"--version-script={root / self.exports}"
        return [*stub_flags(stub), "-Xlinker", exports, "-ldl", "-pthread"]
