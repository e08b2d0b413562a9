"""The two ways to build a CUDA source without Bazel: with nvcc, and for the simulated GPU."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tfop.base.files import locked
from tfop.base.process import run
from tfop.base.stamp import Stamp
from tfop.build import toolchain
from tfop.project.toolkits import CudaToolkit

SIMULATED_GPU = "simulated_gpu"  # The name of the config.
SIMULATED_VARIABLE = "TFOP_SIMULATED_GPU"


@dataclass(frozen=True)
class Cuda:
    manner: str  # For "Compiling FILE ...".
    tools: list[Path]  # A script first.
    options: list[str]
    includes: list[Path]
    # Where CUDA's headers have the paths by which TensorFlow includes them.
    root: Path
    # It comes before TensorFlow, or the calls bind to the CUDA stubs that that exports.
    archives: list[Path]
    linkopts: list[str]

    @classmethod
    def of_toolkit(cls, sdk: Path, toolkit: CudaToolkit, probed: Path) -> Cuda:
        nvcc = probed / "cuda/bin/nvcc"
        return cls(
            "with nvcc",
            [sdk / "gpu/private/nvcc.py", nvcc],
            ["--nvcc", str(nvcc), *(f"--nvcc-flag={flag}" for flag in toolkit.gencode)],
            [probed / "cuda" / name for name in toolkit.includes],
            probed,
            [probed / "cuda/lib/libcudart_static.a"],
            ["-ldl", "-lpthread", "-lrt"],
        )

    @classmethod
    def simulated(cls, sdk: Path) -> Cuda:
        script, include = sdk / "gpu/simulated/compile.py", sdk / "gpu/simulated/include"
        return cls("for the simulated GPU", [script], [], [include], include, [], ["-ldl"])

    def command(
        self,
        cxx: list[str],
        flags: list[str],
        cuda_copts: list[str],
        source: Path | str,
        output: Path,
    ) -> list[str]:
        """It also writes a makefile rule, in a file that ends in .d."""
        # A launcher such as ccache may stand before the compiler, and flags after it.
        compiler = [word for word in cxx if not word.startswith("-")][-1]
        own = [*cuda_copts, "-MD", "-MF", str(output.with_suffix(".d"))]
        return [
            *(sys.executable, "-I", str(self.tools[0]), *self.options, "--compiler", compiler),
            *(f"--nvcc-flag={flag}" for flag in own),
            *(f"--flag={flag}" for flag in flags),
            *("--", str(source), str(output)),
        ]


def simulation_variables(sdk: Path, folder: Path) -> dict[str, str]:
    """What a Python needs, to see the simulated GPU. Its driver is built in `folder`, once."""
    home, driver = sdk / "gpu/simulated", folder / "libtfop_simulated_gpu.so"
    sources, cxx = sorted(home.glob("driver/*.cc")), toolchain.cxx_command()
    command = [*cxx, *toolchain.COMPILE, "-std=c++17", "-fvisibility=hidden"]
    command += ["-iquote", str(sdk), f"-I{home / 'include'}", "-c"]
    objects = [folder / f"{source.stem}.o" for source in sources]

    def build(*words: str | Path) -> None:
        run(words, "The simulated GPU does not build:", env=toolchain.VARIABLES, quiet=True)

    with locked(folder / "lock"):
        stamp = Stamp(folder / "stamp.json", command)
        if not stamp.is_current():
            toolchain.in_parallel(
                partial(build, *command, source, "-o", output)
                for source, output in zip(sources, objects, strict=True)
            )
            build(
                *toolchain.link_command(cxx, driver.name), *objects, "-pthread", f"-o{driver}.new"
            )
            os.replace(f"{driver}.new", driver)  # A running process may have the old one.
            stamp.write([*home.glob("driver/*"), *home.glob("include/*.h")], [driver])
        printing = [sys.executable, "-ISB", str(home / "start.py"), "--print", str(driver)]
        return dict(json.loads(run(printing, "", quiet=True)))
