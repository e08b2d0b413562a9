load("@rules_cc//cc:defs.bzl", "cc_binary")

# Loads an op library at run time.
cc_binary(
    name = "c_host",
    srcs = ["c_host.c"],
    deps = ["@local_config_tf//:libtensorflow_cc"],
)

# Has the op linked in, as a server would.
cc_binary(
    name = "c_host_static",
    srcs = ["c_host.c"],
    deps = [
        "//tensorflow_zero_out:zero_out_cc",
        "@local_config_tf//:libtensorflow_cc",
    ],
)
