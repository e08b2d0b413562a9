"""Loads CUDA sources, and then one with a mistake: gpu_load_with_nvcc.py OP SOURCE..."""

import sys

from tensorflow.python.framework import kernels

import tfop

tfop.load(*sys.argv[2:], cuda_copts="-lineinfo")
found = kernels.get_registered_kernels_for_op(sys.argv[1]).kernel
print("GPU kernels:", sum(kernel.device_type == "GPU" for kernel in found))
try:
    tfop.load(cuda_source='#include "portable/gpu.h"\n__global__ void f() { g(); }')
except tfop.CompileError as error:
    print(error)
