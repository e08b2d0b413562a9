"""Portable ops in PyTorch on a real GPU. `python -m benchmarks.gpu` runs this."""

import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from on_gpu import ops

from benchmarks.gpu.frameworks import Torch
from tests.ops.cases.gpu_cases import NUMBERS, GpuCases, X


def on(device, function, *arguments):
    framework = Torch()
    inputs = [framework.put(x, device) for x in arguments]
    results = framework.compiled(function, device)(*inputs)
    assert all(each.device.type == device for each in results)
    return list(map(framework.fetch, results))


class Features(GpuCases, unittest.TestCase):
    ops = ops

    def on_gpu(self, function, *arguments):
        return on("cuda", function, *arguments)

    def on_cpu(self, function, *arguments):
        return on("cpu", function, *arguments)

    def assert_fails(self, message, function, *arguments):
        with self.assertRaisesRegex(RuntimeError, message):
            self.on_gpu(function, *arguments)

    test_warp_functions_and_atomics = None  # Its op has no input, and so runs on the CPU.

    def test_op_waits_for_slow_work_on_the_current_stream(self):
        order, x = torch.randperm(8192), torch.randint(100, (8192, 512)).float()
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            with torch.cuda.stream(stream):
                shuffle, y = torch.eye(8192, device="cuda")[order], x.cuda()
                for _ in range(4):
                    y = ops.mirror(shuffle @ y)
                    y = ops.differences(y, torch.zeros_like(y))[0]
                self.assertTrue(torch.equal(y.cpu(), x[order][order][order][order]))

    def test_scratch_memory_is_from_pytorchs_allocator(self):
        def allocations(function, *inputs):
            before = torch.cuda.memory_stats()["allocation.all.allocated"]
            function(*inputs)
            return torch.cuda.memory_stats()["allocation.all.allocated"] - before

        numbers = torch.tensor(NUMBERS, device="cuda")
        self.assertGreater(allocations(ops.cub_sort, numbers), 1)

    def test_capturable_op_is_replayed(self):
        x, graph = torch.ones(9, 64, device="cuda"), torch.cuda.CUDAGraph()
        ops.broadcasting_add(x, x[0])
        with torch.cuda.graph(graph):
            y = ops.broadcasting_add(x, x[0])
        x += 2
        graph.replay()
        self.assertTrue((y == 6).all())

    def test_strided_and_unaligned_inputs(self):
        x = torch.tensor(X, device="cuda")
        for view in (x.T, x.flatten()[1:]):
            self.assertTrue(torch.equal(ops.blend(view, -view, view > 0, 2.0), 2 * view.abs()))

    def test_calls_from_new_threads(self):
        numbers = torch.tensor(NUMBERS, device="cuda")
        with ThreadPoolExecutor(4) as threads:
            totals = list(threads.map(lambda _: ops.total([numbers]), range(100)))
        np.testing.assert_array_equal(torch.stack(totals).cpu(), NUMBERS.sum() + 6)
