"""`tfop.load`: from source text to a module of ops, with no project and no Bazel."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tfop.base import system
from tfop.base.errors import UserError
from tfop.build.cache import Cache
from tfop.build.cuda import SIMULATED_GPU, SIMULATED_VARIABLE
from tfop.build.debugging import CONFIG_VARIABLE, CONFIGS
from tfop.loading import modules, reloadable, restart
from tfop.loading.errors import CompileError, as_compile_error
from tfop.loading.sources import Paths, read_sources
from tfop.project import runtime

__all__ = ["CompileError", "load"]


def _words(name: str, flags: str | Iterable[str]) -> list[str]:
    try:
        return shlex.split(flags) if isinstance(flags, str) else list(map(os.fsdecode, flags))
    except ValueError:
        raise ValueError(f"{name} has an open quote. Close it, or pass a list.") from None
    except TypeError:
        raise TypeError(f'{name} is {flags!r}. Pass a list of flags, such as ["-O3"].') from None


def build(
    *paths: Paths,
    source: str | None = None,
    cuda_source: str | None = None,
    copts: str | Iterable[str] = (),
    cuda_copts: str | Iterable[str] = (),
    linkopts: str | Iterable[str] = (),
    config: str | None = None,
) -> reloadable.Built:
    """Does the first half of `load`, and leaves this process as it is."""
    if config not in (None, *CONFIGS):
        raise ValueError(f"config is {config!r}. Use one of: {', '.join(CONFIGS)}.")
    if not system.IS_LINUX and config:
        raise UserError(f"The config {config} needs Linux, and this is {system.NAME}.")
    cache = Cache.of_this_user(Path.cwd())
    sources = read_sources(paths, source, cuda_source, cache)
    options = reloadable.Options(
        copts=_words("copts", copts),
        cuda_copts=_words("cuda_copts", cuda_copts),
        linkopts=_words("linkopts", linkopts),
        config=config,
    )
    return reloadable.build(sources, options, cache)


def load(
    *paths: Paths,
    source: str | None = None,
    cuda_source: str | None = None,
    copts: str | Iterable[str] = (),
    cuda_copts: str | Iterable[str] = (),
    linkopts: str | Iterable[str] = (),
    config: str | None = None,
) -> Any:
    """Compiles portable or native ops, unless the cache has them, and loads them.

    Args:
      *paths: C++, C and CUDA files, or lists of them. A CUDA file ends in .cu or .cu.cc.
      source: The text of a C++ file. Its quoted includes are found in the working folder.
      cuda_source: The text of a CUDA file.
      copts: Flags for the compiler.
      cuda_copts: Flags for nvcc itself.
      linkopts: Flags for the linker.
      config: "debug", "asan", "tsan" or "simulated_gpu". All but the first need a new process, so
        a script is started again from its first line.

    Returns:
      A module with a function for each op, such as `my_op` for MyOp. That of a portable op takes
      the tensors of TensorFlow, JAX, PyTorch or Keras. The module also has `op_names`, which gives
      the name that TensorFlow knows each op by, and the decorator `register_gradient`.

    Raises:
      CompileError: The sources do not compile, link or register their ops.
      ImportError: No framework is installed, or a native op's TensorFlow cannot be imported.
    """
    in_simulation = SIMULATED_GPU if os.environ.get(SIMULATED_VARIABLE) else None
    config = config or os.environ.get(CONFIG_VARIABLE) or in_simulation
    dispatch = runtime.module("dispatch")
    if not any(map(dispatch.is_installed, dispatch.TITLES)):
        runtime.import_tensorflow()  # It raises, and so spares a build that nothing could load.
    with as_compile_error():
        built = build(
            *paths,
            source=source,
            cuda_source=cuda_source,
            copts=copts,
            cuda_copts=cuda_copts,
            linkopts=linkopts,
            config=config,
        )
        if built.is_sanitized:
            restart.with_sanitizer(built.library, config)
        if config == SIMULATED_GPU:
            restart.with_simulated_gpu()
        restart.refuse_replaced_libraries(built.linked)
        return modules.open_library(built)
