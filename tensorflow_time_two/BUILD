load("@local_config_cuda//cuda:build_defs.bzl", "cuda_library")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "time_two",
    srcs = [
        "cc/kernels/time_two_kernels.cc",
        "cc/ops/time_two_ops.cc",
    ],
    hdrs = [
        "cc/kernels/time_two.h",
        "cc/kernels/time_two_cpu.h",
    ],
    cuda_srcs = ["cc/kernels/time_two_kernels.cu.cc"],
    xla_srcs = ["cc/kernels/time_two_xla.cc"],
)

SANITIZERS = [
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
]

# Runs the CUDA kernel's source on the simulated GPU, with no TensorFlow.
cc_test(
    name = "time_two_kernel_test",
    srcs = [
        "cc/kernels/time_two.h",
        "cc/kernels/time_two_kernels.cu.cc",
        "cc/tests/kernel_checks.h",
        "cc/tests/time_two_kernel_test.cc",
    ],
    copts = SANITIZERS,
    linkopts = SANITIZERS,
    local_defines = ["GOOGLE_CUDA=1"],
    deps = [
        "@tensorflow_custom_ops//gpu:check",
        "@tensorflow_custom_ops//gpu:host_cuda",
    ],
)

cuda_library(
    name = "time_two_gpu_check_lib",
    srcs = [
        "cc/kernels/time_two_kernels.cu.cc",
        "cc/tests/time_two_gpu_check.cu.cc",
    ],
    hdrs = [
        "cc/kernels/time_two.h",
        "cc/tests/kernel_checks.h",
    ],
    deps = ["@tensorflow_custom_ops//gpu:check"],
)

# Checks and times the kernel on a GPU, with no TensorFlow.
cc_binary(
    name = "time_two_gpu_check",
    deps = [":time_two_gpu_check_lib"],
)
