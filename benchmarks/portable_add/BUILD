load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "portable_add",
    srcs = ["cc/portable_add.cc"],
    abi = "portable",
    jax = True,
    torch = True,
)
