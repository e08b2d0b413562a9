"""The custom_op macro."""

load("@local_config_cuda//cuda:build_defs.bzl", "cuda_library", "if_cuda")
load("@local_config_tf//:config.bzl", "OP_COPTS")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tf/private:build_record.bzl", "build_record")
load("//tf/private:op_python.bzl", "op_python_targets")

def _check_arguments(name, srcs, abi):
    if not name.replace("_", "a").isalnum() or name[0].isdigit():
        fail("custom_op's name is %r, but it names a Python module. " % name +
             "Use letters, digits and underscores, as in \"my_op\".")
    if not native.package_name():
        fail("custom_op is in the root BUILD file, but its folder becomes its Python package. " +
             "Move the op into a folder.")
    if abi != "native":
        fail("custom_op's abi is %r, but only \"native\" is supported." % abi)
    if not srcs:
        fail("custom_op %r has no srcs. List the files that register the op and its kernels." % name)

def custom_op(
        name,
        srcs = [],
        hdrs = [],
        cuda_srcs = [],
        abi = "native",
        deps = [],
        copts = [],
        cuda_copts = [],
        linkopts = [],
        py_deps = [],
        data = [],
        visibility = ["//visibility:public"]):
    """Builds an op library, and the Python package around it.

    For `name = "x"`, it defines `python/ops/_x_ops.so`, `x_cc`, `x_ops_py`, `x_py` and, if
    `python/ops/x_ops_test.py` exists, `x_ops_py_test`.

    Args:
      name: The op's name in snake case. Its Python wrapper is `python/ops/NAME_ops.py`.
      srcs: C++ sources that register the ops and their kernels.
      hdrs: Headers that `srcs` and `cuda_srcs` include.
      cuda_srcs: Sources for nvcc. When CUDA is on, they are linked in, and all sources see
        `GOOGLE_CUDA=1`.
      abi: `"native"`, for TensorFlow's C++ API.
      deps: C++ libraries besides TensorFlow.
      copts: Flags for the C++ compiler. They also reach it when nvcc runs it.
      cuda_copts: Flags for nvcc itself.
      linkopts: Flags for the linker.
      py_deps: Python libraries that the package imports, such as another op's `x_ops_py`.
      data: Other files to ship in the package.
      visibility: The visibility of the targets.
    """
    _check_arguments(name, srcs, abi)
    library = "python/ops/_%s_ops.so" % name
    record = "python/ops/_%s_ops.json" % name
    tensorflow = [Label("@local_config_tf//:libtensorflow_framework")]
    precompiled_header = select({
        Label("//tf:precompiled_header_off"): [],
        "//conditions:default": [Label("//tf:precompiled_op_kernel")],
    })

    if cuda_srcs:
        cuda_library(
            name = name + "_cuda",
            srcs = cuda_srcs,
            hdrs = hdrs,
            copts = OP_COPTS + copts,
            cuda_copts = cuda_copts,
            deps = deps + tensorflow,
        )

    cc_library(
        name = name + "_cc",
        srcs = srcs,
        hdrs = hdrs,
        copts = OP_COPTS + copts,
        local_defines = if_cuda(["GOOGLE_CUDA=1"] if cuda_srcs else []),
        linkopts = linkopts,
        deps = if_cuda([name + "_cuda"] if cuda_srcs else []) + deps + tensorflow,
        implementation_deps = precompiled_header,
        # GCC does not report the headers inside it, so Bazel would miss a change to them.
        additional_compiler_inputs = precompiled_header,
        # Nothing refers to a registration, so the linker would drop it.
        alwayslink = True,
        linkstatic = True,
        visibility = visibility,
    )

    cc_binary(name = library, linkshared = True, deps = [name + "_cc"], visibility = visibility)
    build_record(name = name + "_record", library = library, out = record)
    op_python_targets(name, data = [library, record] + data, deps = py_deps, visibility = visibility)
