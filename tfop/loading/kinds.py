"""What differs between the builds of portable and of native sources."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.build.flags import native_link_flags
from tfop.build.portable import Portable
from tfop.build.toolchain import cxx_command, is_gcc
from tfop.environments import libcxx
from tfop.loading.cache import Cache, digest
from tfop.loading.sources import PORTABLE_HEADER
from tfop.project import Project, sdk
from tfop.project.probes import NO_NATIVE_OPS_HERE
from tfop.project.settings import Settings
from tfop.project.supported import PORTABLE

PRIVATE = sdk.HOME / "tf/private"
_STANDARD_HEADER = re.compile("(?!cassert)[a-z_]+")  # That one may be included twice.


class PortableKind:
    abi, standard = "portable", "-std=c++17"
    # With these, the renaming in `runtime` takes over the functions that register an op.
    runtime_copts = ("-Dregister_op=register_op_as_named",)
    wrapped = ()

    def __init__(self, cache: Cache) -> None:
        self._portable = portable = Portable(sdk.HOME, sdk.HOME)
        self.cxx = cxx_command()
        self.copts = [
            *portable.compile_flags(),
            *("-iquote", str(sdk.HOME), f"-isystem{sdk.HOME / portable.guard}"),
        ]
        # Each list is compiled as one file, which halves the time.
        self.runtime = [
            [sdk.HOME / path for part in portable.adapters["tf"] for path in part.srcs],
            [
                *(sdk.HOME / path for path in portable.runtime.srcs),
                PRIVATE / "renaming_portable.cc",
            ],
            *([sdk.HOME / path for path in part.srcs] for part in portable.imports),
        ]
        # One build serves every TensorFlow, so the ops' names are checked as it loads.
        self.tensorflow, self.host = None, cache.text_file("none.txt", b"")
        needs = json.dumps({"oldest": PORTABLE[0]})
        self.needs = cache.text_file("portable.json", needs.encode())
        self.own_headers = [sdk.HOME / "portable"]

    def link_flags(self, stub: Path, is_with_xla: bool) -> list[str]:
        return self._portable.link_flags(stub, sdk.HOME)

    def is_fixed_header(self, name: str) -> bool:
        """Whether no edit of the author's can change what it holds."""
        return name == PORTABLE_HEADER or bool(_STANDARD_HEADER.fullmatch(name))


class NativeKind:
    abi, runtime_copts = "native", ()
    wrapped = (
        "_ZN10tensorflow11register_op19OpDefBuilderWrapperclEv",
        "_ZN10tensorflow16KernelDefBuilder5BuildEv",
    )

    def __init__(self, cache: Cache) -> None:
        if not system.IS_LINUX:
            raise UserError(NO_NATIVE_OPS_HERE)
        project = Project(cache.root)  # It keeps a compiler for libc++, if one is needed.
        python = digest(os.fsencode(f"{sys.executable}:{sdk.HOME}"))
        self._probed = probed = cache.root / "tensorflow" / python
        with locked(probed.with_suffix(".lock")):
            self.tensorflow = tensorflow = project.tensorflow(Settings(sys.executable), probed)
        self.cxx = (
            [str(libcxx.toolchain(project)["gcc"])] if tensorflow.uses_libcxx else cxx_command()
        )
        self.standard: str = tensorflow.std_flag
        self.copts = [
            *(f"-D{define}" for define in [*tensorflow.defines, "TFOP_RENAMES_OPS"]),
            *(f"-isystem{probed / name}" for name in tensorflow.includes + tensorflow.xla_includes),
            *tensorflow.op_copts,
        ]
        if is_gcc(*self.cxx):
            # Or an edited library would take its static variables from the one before it.
            self.copts.append("-fno-gnu-unique")
        self.runtime = [[PRIVATE / "renaming_native.cc"]]
        self.host, self.needs = probed / "lib" / tensorflow.runtime, probed / "identity.json"
        self.own_headers = [probed, Path(tensorflow.package_dir)]

    def link_flags(self, stub: Path, is_with_xla: bool) -> list[str]:
        return native_link_flags(self.tensorflow, self._probed, stub, is_with_xla)

    def is_fixed_header(self, name: str) -> bool:
        return (self._probed / "include" / name).is_file() or bool(_STANDARD_HEADER.fullmatch(name))
