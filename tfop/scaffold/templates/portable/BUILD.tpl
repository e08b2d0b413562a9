load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "${name}",
    srcs = ["cc/${name}.cc"],
    abi = "portable",${more_arguments}
)
