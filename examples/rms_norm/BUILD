load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "rms_norm",
    srcs = ["cc/rms_norm.cc"],
    hdrs = ["cc/rms_norm.h"],
    abi = "portable",
    cuda_srcs = ["cc/rms_norm.cu.cc"],
    jax = True,
    torch = True,
)
