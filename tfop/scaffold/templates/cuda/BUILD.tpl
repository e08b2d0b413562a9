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
