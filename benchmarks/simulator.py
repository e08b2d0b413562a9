"""Times the simulated GPU against that of commit ed92021, which looked for no races."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks import PROJECT
from benchmarks.gpu import programs
from tfop.base.process import Command, run
from tfop.build.cuda import Cuda

EARLIER, ROUNDS, TARGET = "ed92021", 5, 3
KERNELS = PROJECT.root / "benchmarks/simulator.cu"


def build(sdk: Path, folder: Path) -> Path:
    folder.mkdir()
    driver = sorted((sdk / "gpu/simulated/driver").glob("*.cc"))
    flags = ["-O2", "-std=c++17", "-fPIC", "-fvisibility=hidden", "-shared", "-pthread"]
    flags += [f"-I{sdk}", f"-I{sdk}/gpu/simulated/include"]
    run(["c++", *flags, *driver, "-lrt", "-o", folder / "libtfop_simulated_gpu.so"], "")
    return programs.build(Cuda.simulated(sdk), [KERNELS], folder / "kernels")


def seconds(program: Path, case: str) -> float:
    start = time.perf_counter()
    run([program, case], f"{case} fails.", env={"LD_LIBRARY_PATH": os.fspath(program.parent)})
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        archive: Command = ["git", "archive", "--output", scratch / "gpu.tar", EARLIER, "gpu"]
        run(archive, "It needs the git history.", cwd=PROJECT.root)
        run(["tar", "--extract", "--file=gpu.tar"], "", cwd=scratch)
        both = build(PROJECT.sdk, scratch / "ours"), build(scratch, scratch / "earlier")
        print(f"The simulated GPU's time, over that of commit {EARLIER}. The target is {TARGET}.")
        for case in programs.cases_of(both[0]):
            rounds = [[seconds(each, case) for each in both] for _ in range(ROUNDS)]
            ours, earlier = map(statistics.median, zip(*rounds, strict=True))
            print(f"{case:<16}{ours:6.2f} s against {earlier:5.2f} s: {ours / earlier:.2f}")


if __name__ == "__main__":
    main()
