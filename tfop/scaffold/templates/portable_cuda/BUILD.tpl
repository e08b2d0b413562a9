load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "${name}",
    srcs = ["cc/${name}.cc"],
    hdrs = ["cc/${name}.h"],
    abi = "portable",
    cuda_srcs = ["cc/${name}.cu.cc"],${more_arguments}
)
