"""Builds with debug information or a sanitizer. The SDK's .bazelrc has their flags."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from tfop.base.files import user_cache
from tfop.base.process import run
from tfop.build.cuda import SIMULATED_GPU, simulation_variables
from tfop.build.toolchain import cxx_command
from tfop.project import bazelrc

CONFIGS = ("asan", "tsan", "debug", SIMULATED_GPU)
# Gives tfop.load a config, where its call names none.
CONFIG_VARIABLE = "TFOP_CONFIG"
TSAN_EDGES = Path("tf/private/tsan_edges.cc")
NO_TSAN = "-fno-sanitize=thread"


def needs_tsan_edges(linkopts: list[str]) -> bool:
    return "-fsanitize=thread" in linkopts


def sanitizer_variables(sdk: Path, libraries: Iterable[Path]) -> dict[str, str]:
    """What a Python that loads the libraries must start with."""
    command = [sys.executable, "-ISB", str(sdk / "tf/private/sanitizers.py"), "--print"]
    return dict(json.loads(run([*command, *libraries], "", quiet=True)))


def variables_of(sdk: Path, config: str) -> dict[str, str]:
    """For a program that has yet to build its ops. An empty library shows what they will need."""
    if config == SIMULATED_GPU:
        folder = user_cache("simulated-gpu") / sha256(bytes(sdk)).hexdigest()[:16]
        return simulation_variables(sdk, folder) | {CONFIG_VARIABLE: config}
    flags = bazelrc.read(sdk, config, only_config=True).linkopt
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "empty.so")
        command = [*cxx_command(), "-shared", "-Wl,--no-as-needed", *flags, "-xc++", os.devnull]
        run([*command, "-o", library], f"The compiler cannot link for {config}:", quiet=True)
        return sanitizer_variables(sdk, [library]) | {CONFIG_VARIABLE: config}
