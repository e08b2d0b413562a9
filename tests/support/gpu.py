"""The ops that test the GPU, and running programs on the simulated one."""

import shutil

from gpu.simulated import start
from tests.support.checkout import DATA
from tests.support.commands import succeed
from tests.support.repository import ROOT

LIBRARY = "on_gpu/python/ops/_on_gpu_ops.so"
SOURCES = ["gpu_ops.cu.cc", "gpu_library_ops.cu.cc", "gpu_faults.cu.cc"]


def add_gpu_ops(checkout):
    """Adds them as the package on_gpu."""
    arguments = f"abi = 'portable', jax = True, lite = True, cuda_srcs = {SOURCES}"
    checkout.add_op("on_gpu", "gpu_less_op.cc", arguments)
    for name in SOURCES:
        shutil.copy(DATA / name, checkout / "on_gpu")


class Simulation:
    """A copy of libraries that Bazel has built for the simulated GPU, with its driver."""

    def __init__(self, workspace, folder, *targets):
        workspace.write("simulated/main.py", "")
        workspace.write(
            "simulated/BUILD",
            f"py_binary(name = 'main', srcs = ['main.py'], deps = {list(targets)}, "
            f"data = ['//gpu/simulated:{start.DRIVER}'], legacy_create_init = False)",
        )
        workspace.succeed("bazel", "build", "--config=simulated_gpu", "//simulated:main")
        runfiles = workspace / "bazel-bin/simulated/main.runfiles/tensorflow_custom_ops"
        self.site = shutil.copytree(runfiles, folder / "site")
        self.driver = self.site / "gpu/simulated" / start.DRIVER
        self.variables = start.variables_for(self.driver)
        self.variables["PYTHONPATH"] = f"{self.site}:{self.site / 'examples'}:{ROOT}"

    def succeed(self, *command, **variables):
        return succeed(*command, cwd=self.site, **self.variables | variables)
