"""Plants each fault of data/gpu_faults.cu.cc on the simulated GPU: gpu_faults.py RUNS

Each run is a fork, since a fault ends its process. This one never uses TensorFlow.
"""

import os
import re
import sys
import tempfile
from contextlib import suppress

import numpy as np
import tensorflow as tf
from on_gpu import ops

from tfop.testing import simulated_gpu

IN_SOURCE = r"[\s\S]*at \S*gpu_faults.cu.cc:\d+"
# The first five are the kinds that the manual promises.
FAULTS = {
    "default_stream": "work on the default stream" + IN_SOURCE,
    "no_wait": "missing synchronisation" + IN_SOURCE,
    "host_read": "host access to device memory" + IN_SOURCE,
    "overrun": "out of bounds.\nThe GPU reads 4 bytes.* offset 20 of .* 20 bytes" + IN_SOURCE,
    "large_block": r"bad launch size.\n.*\(2048, 1, 1\) threads" + IN_SOURCE,
    "no_wait_for_pinned": "missing synchronisation.\nThe host uses memory" + IN_SOURCE,
    "other_stream": "missing synchronisation.\n.* a kernel on another stream",
    "blocking_copy": "missing synchronisation.\nThe GPU reads memory in a copy",
    "forgotten_copy": "missing synchronisation.\nThe host (never waited|leaves an op)",
    "library_read": "host access to device memory" + IN_SOURCE,
    "host_pointer": "out of bounds.\n.* not device memory" + IN_SOURCE,
    "shared": "out of bounds.\n.* shared or a local array" + IN_SOURCE,
    "dynamic_shared": "uses 36 bytes of dynamic shared memory, but its launch asks for 32",
    "misaligned": "misaligned access" + IN_SOURCE,
    "deadlock": "deadlock",
    "tensorflow_add": "The kernel AddV2_GPU",
    "tensorflow_cast": "machine code.\nThe kernel .*(Eigen|Cast)",
    "tensorflow_sum": "machine code.\nThe kernel .*Reduce",
}
X = np.arange(5, dtype=np.float32)
OF_TENSORFLOW = {
    "tensorflow_add": lambda: tf.add(X, X),
    "tensorflow_cast": lambda: tf.cast(tf.identity(X), tf.int64),
    "tensorflow_sum": lambda: tf.reduce_sum(X),
}


def run(fault):
    """Returns the exit status and the output."""
    with tempfile.TemporaryFile() as log:
        if not (child := os.fork()):
            os.dup2(log.fileno(), 2)
            # The early read spoils the op's result. The fault is named as the test ends.
            with tf.device("GPU:0"), suppress(tf.errors.InvalidArgumentError):
                OF_TENSORFLOW.get(fault, lambda: ops.faulty(X, fault))().numpy()
            simulated_gpu.settle()
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        log.seek(0)
        return status, log.read().decode()


if __name__ == "__main__":
    runs = int(sys.argv[1])
    for sound in ("", "wait", "other_stream_with_events"):
        assert run(sound)[0] == 0, run(sound)
    for fault, message in FAULTS.items():
        for status, log in (run(fault) for _ in range(runs)):
            assert status == 70 and re.search(message, log), log
        print(f"{fault} is caught in {runs} of {runs} runs.")
