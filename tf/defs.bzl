"""The macros custom_op and python_package."""

load("//tf/private:checked_library.bzl", "checked_library")
load("//tf/private:native_op.bzl", "native_targets")
load("//tf/private:op_python.bzl", "op_python_targets", "package_library")
load("//tf/private:op_rules.bzl", "mistake_in_contents", "mistake_in_names", "paths_of")
load("//tf/private:package_options.bzl", "with_package_options")
load("//tf/private:portable_op.bzl", "portable_targets")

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
        visibility = ["//visibility:public"],
        xla_srcs = [],
        lite = False,
        package = "",
        library = "",
        jax = False,
        torch = False):
    """Builds an op library, and the Python package around it.

    For `name = "x"`, it defines `python/ops/_x_ops.so`, `x_cc`, `x_ops_py` and `x_py`. If
    `python/ops/x_ops_test.py` exists, it adds `x_ops_py_test`, and if `python/ops/x_ops.pbtxt`
    does, `x_snapshot_test`. A portable op's source `y.cc` may have the test `y_ops_py_test` too.

    Args:
      name: The op's name in snake case.
      srcs: C++ sources that register the ops and their kernels. A native op may list .proto files.
      hdrs: Headers that the sources include.
      cuda_srcs: Sources for nvcc. When CUDA is on, they are linked in, and all sources of a
        native op see `GOOGLE_CUDA=1`.
      abi: `"native"` for TensorFlow's C++ API, or `"portable"` for portable/op.h.
      deps: C++ libraries besides TensorFlow.
      copts: Flags for the C++ compiler. They also reach it when nvcc runs it.
      cuda_copts: Flags for nvcc itself.
      linkopts: Flags for the linker.
      py_deps: Python libraries that the package imports, such as another op's `x_ops_py`.
      data: Other files to ship in the package.
      visibility: The visibility of the targets.
      xla_srcs: C++ sources that register XLA kernels, for `jit_compile=True`.
      lite: Whether a portable op also gets `x_lite.so`, a TFLite delegate, and `x_lite_cc`.
      package: The name that imports the op's folder, if it is nested, such as `"acme.ops"`.
      library: Where a package with a layout of its own expects a native library, such as
        `"acme/_ops.so"`. The test and the snapshot then lie beside it.
      jax: Whether a portable op also gets `python/ops/_x_jax.so`, a library for JAX.
      torch: Whether a portable op also gets `python/ops/_x_torch.so`, a library for PyTorch.
    """
    paths = paths_of(name, library)
    op = struct(
        name = name,
        abi = abi,
        srcs = srcs,
        hdrs = hdrs,
        cuda_srcs = cuda_srcs,
        xla_srcs = xla_srcs,
        copts = copts,
        cuda_copts = cuda_copts,
        linkopts = linkopts,
        lite = lite,
        jax = jax,
        torch = torch,
        import_name = package,
        own_library = library,
        visibility = visibility,
        paths = paths,
        # It lies in the library's own folder, so that both find the op's shared dependencies.
        unchecked = paths.library.removesuffix(".so") + "_unchecked.so",
    )
    folder = native.package_name()
    has_init = bool(native.glob(["__init__.py"], allow_empty = True))
    is_first = not native.existing_rule("tfop_runtime_for_tensorflow")
    mistake = mistake_in_names(op, folder) or mistake_in_contents(op, folder, has_init, is_first)
    if mistake:
        fail(mistake)

    cc_targets = portable_targets if abi == "portable" else native_targets
    cc_targets(op, deps = with_package_options(op, deps))
    checked_library(op)
    op_python_targets(op, data = data, deps = py_deps)

def python_package(name, package = "", data = [], visibility = ["//visibility:public"]):
    """Defines a library of a folder's Python files, for the `py_deps` of an op that lies below it.

    Args:
      name: The name of the library.
      package: As for custom_op.
      data: Other files that the package reads.
      visibility: The visibility of the library.
    """
    package_library(name = name, package = package, data = data, deps = [], visibility = visibility)
