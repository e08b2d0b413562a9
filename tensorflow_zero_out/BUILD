load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "zero_out",
    srcs = [
        "cc/kernels/zero_out_kernels.cc",
        "cc/ops/zero_out_ops.cc",
    ],
)
