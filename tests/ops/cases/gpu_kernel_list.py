"""Prints which library the package on_gpu loads, its GPU kernels, and the one that runs."""

import hashlib
import re
from pathlib import Path

import on_gpu
from tensorflow.python.framework import kernels

result = on_gpu.ops.which_device([0.0]).numpy()
found = kernels.get_registered_kernels_for_op("WhichDevice").kernel
count = sum(kernel.device_type == "GPU" for kernel in found)
(path,) = set(re.findall("/.*_on_gpu_ops.so", Path("/proc/self/maps").read_text()))
print(f"{count} GPU kernels in {hashlib.sha256(Path(path).read_bytes()).hexdigest()} give {result}")
