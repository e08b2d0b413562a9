"""Flags for portable ops. make reads these lists too."""

PORTABLE_COPTS = [
    # Honours `#pragma omp simd`, with no OpenMP runtime.
    "-fopenmp-simd",
    # -O2 vectorises few loops before GCC 12, and none of unknown length in it.
    "-ftree-vectorize",
    "-fvisibility=hidden",
]

LITE_LINKOPTS = [
    # The delegate's threads outlive a dlclose.
    "-Wl,-z,nodelete",
]

# No call of an op runs these. They run as a library loads, or as a graph is built or compiled. So
# a build without Bazel hardly optimises them, which shortens the first build on a machine.
SETUP_SOURCES = [
    "private/attrs.cc",
    "private/environment_variables.cc",
    "private/errors.cc",
    "private/exact_values.cc",
    "private/formulas.cc",
    "private/helper_ops.cc",
    "private/instance.cc",
    "private/layout.cc",
    "private/serialization.cc",
    "python/queries.cc",
    "tf/construction.cc",
    "tf/definition.cc",
    "tf/lookup.cc",
    "tf/registration.cc",
    "tf/shape_inference.cc",
    "tf/xla_builder.cc",
    "tf/xla_kernel.cc",
    "torch/library.cc",
    "xla/description.cc",
]

# The same holds for these, unless the op has a GPU kernel.
GPU_SOURCES = [
    "cuda/driver.cc",
    "cuda/launches.cc",
    "tf/gpu_stream.cc",
    "xla/gpu_handler.cc",
]
