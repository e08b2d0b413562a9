"""The two ways to build a CUDA source without Bazel: with nvcc, and for the simulated GPU."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path

from tfop.project.toolkits import CudaToolkit

SIMULATED_GPU = "simulated_gpu"  # This is the name of the config.
SIMULATED_VARIABLE = "TFOP_SIMULATED_GPU"


@dataclass(frozen=True)
class Cuda:
    manner: str  # It ends the line "Compiling FILE ...".
    tools: list[Path]  # The first is the script that compiles.
    options: list[str]
    includes: list[Path]
    # Under this folder, CUDA's headers have the paths by which TensorFlow includes them.
    root: Path
    # These come before TensorFlow, or the calls would bind to the CUDA stubs that it exports.
    archives: list[Path]
    linkopts: list[str]
    toolkit: CudaToolkit | None = None

    @classmethod
    def of_toolkit(cls, sdk: Path, toolkit: CudaToolkit, probed: Path) -> Cuda:
        nvcc = probed / "cuda/bin/nvcc"
        gencode = [f"--nvcc-flag={flag}" for flag in toolkit.gencode]
        return cls(
            manner="with nvcc",
            tools=[sdk / "gpu/private/nvcc.py", nvcc],
            options=["--nvcc", str(nvcc), *toolkit.options, *gencode],
            includes=[probed / "cuda" / name for name in toolkit.includes],
            root=probed,
            archives=[probed / "cuda/lib/libcudart_static.a"],
            linkopts=["-ldl", "-lpthread", "-lrt"],
            toolkit=toolkit,
        )

    @classmethod
    def simulated(cls, sdk: Path, checker: CudaToolkit | None = None) -> Cuda:
        """If `checker` fits, its nvcc compiles each source too."""
        options = []
        if checker and checker.fits:
            options = [f"--nvcc={checker.toolkit}/bin/nvcc", *checker.options]
        return cls(
            manner="for the simulated GPU",
            tools=[sdk / "gpu/simulated/compile.py"],
            options=options,
            includes=[sdk / "gpu/simulated/include"],
            root=sdk / "gpu/simulated/include",
            archives=[],
            linkopts=["-ldl"],
        )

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
