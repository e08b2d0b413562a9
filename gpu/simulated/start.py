"""Runs a program in which TensorFlow sees the simulated GPU: start.py COMMAND...

`start.py --print DRIVER` gives the variables that this takes, as JSON.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

DRIVER = "libtfop_simulated_gpu.so"
# TensorFlow uses no GPU unless it finds all of these. Only the first three do anything.
_STANDS_IN_FOR = (
    *("cuda.so.1", "cudart.so.12", "nvidia-ml.so.1", "cublas.so.12", "cublasLt.so.12"),
    *("cudnn.so.8", "cudnn.so.9", "cufft.so.11", "cusolver.so.11", "cusparse.so.12"),
)


def variables_for(driver: Path) -> dict[str, str]:
    """Links the driver under the names of CUDA's libraries, and returns what a process needs."""
    for name in _STANDS_IN_FOR:
        with suppress(FileExistsError):
            driver.with_name(f"lib{name}").symlink_to(driver.name)
    folders = [str(driver.parent.absolute()), os.environ.get("LD_LIBRARY_PATH")]
    return {
        "LD_LIBRARY_PATH": ":".join(filter(None, folders)),
        # Each tensor is then an allocation of its own, whose bounds the driver knows.
        "TF_GPU_ALLOCATOR": "cuda_malloc",
        "CUDA_VISIBLE_DEVICES": "0",
        "TFOP_SIMULATED_GPU": "1",
    }


if __name__ == "__main__":
    if sys.argv[1] == "--print":
        print(json.dumps(variables_for(Path(sys.argv[2]))))
        sys.exit()
    link = Path(tempfile.mkdtemp("-simulated-gpu", dir=os.environ.get("TEST_TMPDIR")), DRIVER)
    link.symlink_to(Path(__file__).absolute().with_name(DRIVER))
    os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, **variables_for(link)})
