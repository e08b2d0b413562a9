"""Editing a portable CUDA kernel and rebuilding, against nvcc with TensorFlow's helper header."""

import sys
from functools import partial

from benchmarks import rebuild
from tfop.base.errors import exit_status

if __name__ == "__main__":
    sys.exit(exit_status(partial(rebuild.main, only_cuda=True)))
