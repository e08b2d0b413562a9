load("@rules_cc//cc:defs.bzl", "cc_library")

# Runs a kernel that is compiled as plain C++ on the simulated GPU, where a sanitizer can watch it.
cc_library(
    name = "host_cuda",
    testonly = True,
    srcs = ["//gpu/simulated:libtfop_simulated_gpu.so"],
    defines = ["TFOP_HOST_CUDA"],
    visibility = ["//visibility:public"],
    deps = ["//gpu/simulated:headers"],
)

# These headers check and time a kernel with no TensorFlow. The program chooses the CUDA runtime.
cc_library(
    name = "check",
    textual_hdrs = glob(["check/*.h"]),
    visibility = ["//visibility:public"],
)

# `tfop port` makes old kernels include these. TensorFlow's headers depend on them, so that an old
# BUILD file need not.
cc_library(
    name = "stream",
    textual_hdrs = glob(["stream/*.h"]),
    visibility = ["//visibility:public"],
)
