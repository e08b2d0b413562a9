"""Triton kernels, compiled ahead of time."""

load("@local_config_cuda//cuda:config.bzl", "ARCHITECTURES")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//gpu/private:cuda_library.bzl", "NEEDS_REAL_CUDA")
load("//gpu/triton:actions.bzl", "compile_kernel", "describe_kernel", "interpreter_test", "python_if")

def triton_kernel(name, src, kernel, signature, constants = {}, options = {}, imports = [], min_architecture = 0, **kwargs):
    """Compiles a kernel for the configured GPUs, into a C++ library that launches it.

    `NAME.h` declares `triton_kernels::NAME(stream, grid, ...)`. Dependents see `GOOGLE_CUDA=1`.
    Without `--config=cuda`, wildcards such as `//...` skip it and all that depends on it.

    Args:
      name: The name of the library and of its function.
      src: The Python file that defines the kernel.
      kernel: The name of its `@triton.jit` function.
      signature: The type of each argument that is given at launch, such as `"*fp32"` or `"i64"`.
        `*k` marks a pointer to const. `:16` at the end adds a faster variant for multiples of 16.
      constants: The value of each other argument. A string such as `"tl.float16"` is that dtype.
      options: Triton's options, such as `num_warps`.
      imports: Python files beside `src` that it imports.
      min_architecture: The oldest GPU that the kernel compiles for, such as 80.
      **kwargs: Passed to the cc_library.
    """
    if type(min_architecture) != "int" or (min_architecture and min_architecture < 50):
        fail("min_architecture is %r. Use a whole number, such as 80 for 8.0." % min_architecture)
    compile_kernel(
        name = name + "_code",
        src = src,
        imports = imports,
        description = describe_kernel(
            name = name,
            kernel = kernel,
            signature = signature,
            constants = constants,
            options = options,
        ),
        python = python_if(Label("@local_config_cuda//cuda:using_cuda")),
        script = Label("//gpu/triton:compile.py"),
        arguments = [str(min_architecture)] + ARCHITECTURES,
        outs = [name + ".h", name + ".cc", name + ".ptx"],
        target_compatible_with = NEEDS_REAL_CUDA,
        testonly = kwargs.get("testonly", False),
        visibility = ["//visibility:private"],
    )
    cc_library(
        name = name,
        srcs = [name + ".cc"],
        hdrs = [name + ".h"],
        defines = ["GOOGLE_CUDA=1"],
        deps = [Label("//gpu/triton:launcher")],
        linkstatic = True,
        target_compatible_with = NEEDS_REAL_CUDA,
        **kwargs
    )

def triton_test(name, src, imports = [], **kwargs):
    """Runs a file of tests with pytest, in Triton's interpreter, which needs no GPU.

    Args:
      name: The name of the test.
      src: The file. It can import NumPy, and `pointer` from `gpu.triton.interpreter`.
      imports: Python files beside `src` that it imports.
      **kwargs: Passed to the test rule.
    """
    interpreter_test(name = name, src = src, imports = imports, **kwargs)
