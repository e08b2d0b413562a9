"""What a process needs, to run ops with a sanitizer or on the simulated GPU.

The SDK's .bazelrc has the flags of these configs.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from tfop.base.process import run
from tfop.build.cache import Cache
from tfop.build.compiler import Compiler, Reporter, in_parallel
from tfop.build.cuda import SIMULATED_GPU
from tfop.build.flags import OPTIMISED
from tfop.build.sdk import Sdk
from tfop.build.toolchain import cxx_command
from tfop.project import bazelrc

CONFIGS = ("asan", "tsan", "debug", SIMULATED_GPU)
# This gives tfop.load a config, where its call names none.
CONFIG_VARIABLE = "TFOP_CONFIG"


def _variables_from(script: Path, files: Iterable[Path]) -> dict[str, str]:
    return dict(
        json.loads(run([sys.executable, "-ISB", script, "--print", *files], "", quiet=True))
    )


def sanitizer_variables(sdk: Path, libraries: Iterable[Path]) -> dict[str, str]:
    """Returns what a Python that loads the libraries must start with."""
    return _variables_from(sdk / "tf/private/sanitizers.py", libraries)


def simulation_variables(home: Path, cache: Cache) -> dict[str, str]:
    """Builds the simulated GPU's driver, and returns what a Python needs to see it."""
    sdk = Sdk(home, home)
    # In the SDK's own folder the flags name no project, so all projects share the driver.
    compiler = Compiler(cxx_command(), Cache(cache.root, home), sdk, Reporter(lists_steps=False))
    flags = [*OPTIMISED, "-std=c++17", "-fvisibility=hidden", "-Igpu/simulated/include"]
    sources = sdk.sources_in("gpu/simulated/driver")
    objects = in_parallel(partial(compiler.compile_from_sdk, s, [s], flags) for s in sources)
    driver = compiler.link(Path("libtfop_simulated_gpu.so"), objects, ["-lrt", "-pthread"])
    return _variables_from(home / "gpu/simulated/start.py", [driver])


def variables_of(sdk: Path, config: str) -> dict[str, str]:
    """Serves a program that has yet to build its ops. An empty library shows what they need."""
    if config == SIMULATED_GPU:
        return simulation_variables(sdk, Cache.of_this_user(sdk)) | {CONFIG_VARIABLE: config}
    flags = bazelrc.read(sdk, config, only_config=True).linkopt
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "empty.so")
        command = [*cxx_command(), "-shared", "-Wl,--no-as-needed", *flags, "-xc++", os.devnull]
        run([*command, "-o", library], f"The compiler cannot link for {config}:", quiet=True)
        return sanitizer_variables(sdk, [library]) | {CONFIG_VARIABLE: config}
