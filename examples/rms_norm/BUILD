load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "rms_norm",
    srcs = ["cc/rms_norm.cc"],
    abi = "portable",
    jax = True,
)
