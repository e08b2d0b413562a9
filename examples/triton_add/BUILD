load("@local_config_cuda//cuda:build_defs.bzl", "if_cuda")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "triton_add",
    srcs = [
        "cc/add_custom_kernels.cc",
        "cc/add_custom_op.cc",
    ],
    deps = if_cuda([":launch"]),
)

cc_library(
    name = "launch",
    hdrs = ["cc/launch.h"],
    deps = [
        "//examples/triton_add/kernel:add_fp16",
        "//examples/triton_add/kernel:add_fp32",
        "//examples/triton_add/kernel:add_fp64",
    ],
)

# Checks and times the kernel on a GPU, with no TensorFlow.
cc_binary(
    name = "triton_add_gpu_check",
    srcs = ["cc/gpu_check.cc"],
    deps = [
        ":launch",
        "@local_config_cuda//cuda:cudart",
        "@tensorflow_custom_ops//gpu:check",
    ],
)
