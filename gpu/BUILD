load("@rules_cc//cc:defs.bzl", "cc_library")

# Stands in for the CUDA runtime, so that a kernel's source runs on the host.
cc_library(
    name = "host_cuda",
    testonly = True,
    hdrs = ["host/cuda_runtime.h"],
    includes = ["host"],
    visibility = ["//visibility:public"],
)
