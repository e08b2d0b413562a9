"""What the worker needs of a framework. Each class imports its own."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

Function = Callable[..., Any]

IS_SIMULATED = "TFOP_SIMULATED_GPU" in os.environ


class Jax:
    fetch = staticmethod(np.asarray)

    def __init__(self, has_gpu: bool = True) -> None:
        if IS_SIMULATED:
            os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
            os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] = "platform"
            # It looks for the files in /dev that NVIDIA's driver makes.
            vars(import_module("jax._src.hardware_utils"))["has_visible_nvidia_gpu"] = lambda: True
        self._jax = jax = import_module("jax")
        jax.config.update("jax_enable_x64", True)
        self.numpy, self.cpu = jax.numpy, jax.devices("cpu")[0]
        self.gpu = jax.devices("cuda")[0] if has_gpu else self.cpu
        self.title = f"{self.gpu.device_kind}, with JAX {jax.__version__}"

    def architecture(self) -> str:
        return str(self.gpu.compute_capability).replace(".", "")

    def put(self, array: Any, device: Any) -> Any:
        return self._jax.device_put(array, device)

    def compiled(self, function: Function, device: Any) -> Function:
        """It returns a list. Here the inputs choose the device."""
        return self._jax.jit(lambda *inputs: self._jax.tree.leaves(function(*inputs)))  # type: ignore[no-any-return]

    def gradient(self, function: Function, count: int) -> Function:
        """It takes the output's gradient first, and gives those of the first `count` inputs."""

        def backward(d_y: Any, *inputs: Any) -> Any:
            _, pull = self._jax.vjp(lambda *x: function(*x, *inputs[count:]), *inputs[:count])
            return pull(d_y)

        return backward

    def wait_for(self, results: Any) -> None:
        self._jax.block_until_ready(results)


class TensorFlow:
    fetch = staticmethod(np.asarray)

    def __init__(self, has_gpu: bool = True) -> None:
        self._tf = tf = import_module("tensorflow")
        self.numpy, self.cpu, self.gpu = tf.experimental.numpy, "CPU", "GPU" if has_gpu else "CPU"
        self.numpy.experimental_enable_numpy_behavior()
        if not (devices := tf.config.list_physical_devices(self.gpu)):
            raise RuntimeError("It lists no such device.")
        self._details = tf.config.experimental.get_device_details(devices[0])
        self.title = f"{self._details.get('device_name', 'cpu')}, with TensorFlow {tf.__version__}"

    def architecture(self) -> str:
        return "{}{}".format(*self._details["compute_capability"])

    def put(self, array: Any, device: Any) -> Any:
        with self._tf.device(device):
            return self._tf.identity(array)

    def compiled(self, function: Function, device: Any) -> Function:
        # XLA needs NVIDIA's assembler, which a try on the simulated GPU may lack.
        traced = self._tf.function(
            lambda *inputs: function(*inputs), autograph=False, jit_compile=not IS_SIMULATED
        )

        def on_device(*inputs: Any) -> Any:
            with self._tf.device(device):
                return self._tf.nest.flatten(traced(*inputs))

        return on_device

    def gradient(self, function: Function, count: int) -> Function:
        def backward(d_y: Any, *inputs: Any) -> Any:
            with self._tf.GradientTape() as tape:
                tape.watch(inputs[:count])
                y = function(*inputs)
            return tape.gradient(y, inputs[:count], d_y)

        return backward

    def wait_for(self, results: Any) -> None:
        self._tf.test.experimental.sync_devices()


class Torch:
    numpy = None  # It has no XLA to compare with.

    def __init__(self, has_gpu: bool = True) -> None:
        self._torch = torch = import_module("torch")
        if has_gpu and not torch.cuda.is_available():
            raise RuntimeError("It lists no such device.")
        self.cpu, self.gpu = "cpu", "cuda" if has_gpu else "cpu"
        name = torch.cuda.get_device_name() if has_gpu else "cpu"
        self.title = f"{name}, with PyTorch {torch.__version__}"

    def architecture(self) -> str:
        return "{}{}".format(*self._torch.cuda.get_device_capability())

    def put(self, array: Any, device: Any) -> Any:
        if array.dtype.name == "bfloat16":
            return self.put(array.view(np.int16), device).view(self._torch.bfloat16)
        return self._torch.tensor(array.copy(), device=device)

    def fetch(self, tensor: Any) -> Any:
        if tensor.dtype == self._torch.bfloat16:
            return self.fetch(tensor.float()).astype("bfloat16")
        return tensor.numpy(force=True)

    def compiled(self, function: Function, device: Any) -> Function:
        leaves = import_module("torch.utils._pytree").tree_leaves
        return lambda *inputs: leaves(function(*inputs))

    def gradient(self, function: Function, count: int) -> Function:
        def backward(d_y: Any, *inputs: Any) -> Any:
            sources = [x.requires_grad_() for x in inputs[:count]]
            return self._torch.autograd.grad(function(*inputs), sources, d_y)

        return backward

    def wait_for(self, results: Any) -> None:
        if self.gpu != self.cpu:
            self._torch.cuda.synchronize()


Framework = Jax | TensorFlow | Torch
FRAMEWORKS: dict[str, type[Framework]] = {"jax": Jax, "tensorflow": TensorFlow, "torch": Torch}
