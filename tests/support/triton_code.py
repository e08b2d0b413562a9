"""Reads compiled GPU code, with none of the code that generates launchers."""

import re

from tests.support.commands import succeed
from tests.support.repository import PROJECT
from tfop.environments import triton

_CUDA_ELF = rb"\x7fELF\x02\x01\x01.{11}\xbe\x00"


def dump(cubin, folder):
    environment = triton.find_python(PROJECT).parents[1]
    (cuobjdump,) = environment.glob("lib/*/site-packages/triton/backends/nvidia/bin/cuobjdump")
    (folder / "kernel.cubin").write_bytes(cubin)
    return succeed(cuobjdump, "-elf", folder / "kernel.cubin")


def target(code, folder):
    """Such as sm_80 for machine code, and compute_80 for PTX."""
    if code.startswith(b"\x7fELF"):
        return "sm_" + re.search(r"\bsm=(\d+)", dump(code, folder))[1]
    return "compute_" + re.search(rb"\.target sm_(\w+)", code)[1].decode()


def targets_in(library, folder):
    data = library.read_bytes()
    codes = [data[found.start() :] for found in re.finditer(_CUDA_ELF, data, re.S)]
    return [target(code, folder) for code in codes + re.findall(rb"\.target sm_\w+\n", data)]


def ptx_layout(ptx):
    """The offset and the size of each parameter, and the threads of a block."""
    layout, end = [], 0
    for line in ptx[ptx.index(".entry") : ptx.index(".reqntid")].splitlines():
        if ".param" in line:
            size = int(line.split()[1][2:]) // 8
            layout.append((end + -end % size, size))
            end = sum(layout[-1])
    return layout, int(re.search(r"\.reqntid (\d+)", ptx)[1])


def cubin_layout(cubin, folder):
    """The same offsets and sizes, as NVIDIA's assembler laid them out."""
    found = re.findall(r"Offset\s*: (0x\w+)\s+Size\s*: (0x\w+)", dump(cubin, folder))
    return sorted((int(offset, 16), int(size, 16)) for offset, size in found)
