load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "${name}",
    srcs = [
        "cc/kernels/${name}_kernels.cc",
        "cc/ops/${name}_ops.cc",
    ],
    hdrs = ["cc/kernels/${name}.h"],
    cuda_srcs = ["cc/kernels/${name}_kernels.cu.cc"],
)

SANITIZERS = [
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
]

# Runs the CUDA kernel's source on the host, so it needs no GPU.
cc_test(
    name = "${name}_kernel_test",
    srcs = [
        "cc/kernels/${name}.h",
        "cc/kernels/${name}_kernels.cu.cc",
        "cc/tests/${name}_kernel_test.cc",
    ],
    copts = SANITIZERS,
    linkopts = SANITIZERS,
    local_defines = ["GOOGLE_CUDA=1"],
    deps = ["@tensorflow_custom_ops//gpu:host_cuda"],
)
