"""The programs of tests/data/kernels, which run on the simulated GPU and on a real one alike."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks import PROJECT
from tfop.base.errors import UserError
from tfop.base.process import Command, run
from tfop.build.compiler import in_parallel
from tfop.build.cuda import Cuda
from tfop.build.toolchain import cxx_command

SOURCES = {
    name: PROJECT.root / f"tests/data/kernels/{name}.cu"
    for name in ("faults", "idioms", "libraries")
}
PASSES, ENDLESS, FAILS = "passes", "does not end", "CUDA fails"
# A real GPU must do this where the simulated one says that. With any other fault, it may get
# the right result by luck.
_ON_HARDWARE = {
    PASSES: PASSES,
    "endless loop": ENDLESS,
    "bad launch size": FAILS,
    "misaligned access": FAILS,
    "trap": FAILS,
}
_MOST_SECONDS = 6


def build(cuda: Cuda, sources: Sequence[Path], program: Path) -> Path:
    cxx, objects = cxx_command(), [f"{program}.{n}.o" for n in range(len(sources))]
    for source, output in zip(sources, objects, strict=True):
        command = cuda.command(cxx, ["-O2", f"-I{PROJECT.root}"], [], source, Path(output))
        run(command, f"{source} does not compile:", quiet=True)
    link: Command = [*cxx, *objects, *cuda.archives, *cuda.linkopts, "-o", program]
    run(link, f"{program.name} does not link:", quiet=True)
    return program


def cases_of(program: Path) -> list[str]:
    return run([program], "", quiet=True).split()[::-1]


def output_of(program: Path, case: str, variables: Mapping[str, str], seconds: float = 60) -> str:
    """Returns PASSES or ENDLESS, or else what the case printed."""
    environment = {**os.environ, "TFOP_SIMULATED_GPU_SECONDS": "1", **variables}
    try:
        done = subprocess.run(
            [program, case], env=environment, capture_output=True, text=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return ENDLESS
    return PASSES if done.returncode == 0 else f"{done.stdout}{done.stderr}".strip()


def verdict_in(output: str) -> str:
    found = re.match(rf"Simulated GPU: (.*)\.|({FAILS}|Wrong result)", output)
    return found[1] or found[2] if found else output


def compare(real: Cuda | None, simulation: Mapping[str, str], folder: Path) -> None:
    """Prints both verdicts on each case. With no `real`, it has only the simulated GPU's."""
    ways = {"simulated": Cuda.simulated(PROJECT.sdk), **({"real": real} if real else {})}
    in_parallel(
        partial(build, cuda, [source], folder / f"{way}_{name}")
        for name, source in SOURCES.items()
        for way, cuda in ways.items()
    )
    wrong = []
    print(f"{'Case':<32}{'Simulated':<28}Real")
    for name in SOURCES:
        for case in cases_of(program := folder / f"simulated_{name}"):
            simulated, found = verdict_in(output_of(program, case, simulation)), "not run"
            is_right, output = (simulated == PASSES) == (name != "faults"), ""
            if real:
                output = output_of(folder / f"real_{name}", case, {}, _MOST_SECONDS)
                found = verdict_in(output)
                is_right &= found == _ON_HARDWARE.get(simulated, found)
            print(f"{case:<32}{simulated:<28}{found}", flush=True)
            wrong += [] if is_right else [f"\n  {case} {output}"]
    if wrong:
        raise UserError(f"These cases have an unexpected verdict:{''.join(wrong)}")
