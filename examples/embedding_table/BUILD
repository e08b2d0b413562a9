load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "embedding_table",
    srcs = [
        "cc/ops.cc",
        "cc/table.cc",
    ],
    hdrs = [
        "cc/large_pages.h",
        "cc/table.h",
    ],
    abi = "portable",
    deps = ["@cc_packages//:parallel-hashmap"],
)
