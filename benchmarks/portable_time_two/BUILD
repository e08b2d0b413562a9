load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "portable_time_two",
    srcs = ["cc/portable_time_two.cc"],
    hdrs = ["cc/portable_time_two.h"],
    abi = "portable",
    cuda_srcs = ["cc/portable_time_two.cu.cc"],
)
