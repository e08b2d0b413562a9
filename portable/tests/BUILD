load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//portable:flags.bzl", "PORTABLE_COPTS")

COPTS = PORTABLE_COPTS + [
    "-Wall",
    "-Werror",
]

# Optimising takes most of a test's build, and only the vectorised loops depend on it.
QUICK_COPTS = COPTS + [
    "-O0",
    "-U_FORTIFY_SOURCE",
]

cc_library(
    name = "support",
    testonly = True,
    srcs = [
        "expect.cc",
        "fake_executor.cc",
    ],
    hdrs = [
        "expect.h",
        "fake_executor.h",
    ],
    copts = QUICK_COPTS,
    linkopts = ["-pthread"],
    linkstatic = True,
    deps = ["//portable:op"],
)

[
    cc_test(
        name = topic + "_test",
        size = "small",
        srcs = [topic + "_test.cc"],
        copts = QUICK_COPTS,
        deps = [
            ":support",
            "//portable:op",
        ],
    )
    for topic in [
        "attrs",
        "binding",
        "dtypes",
        "errors",
        "own_pool",
        "parallel_for",
        "shape",
        "tensor",
        "environment_variables",
    ]
]

cc_test(
    name = "ffi_test",
    size = "small",
    srcs = ["ffi_test.cc"],
    copts = QUICK_COPTS,
    deps = [
        ":support",
        "//portable:xla",
    ],
)

cc_library(
    name = "vectorised_cases",
    testonly = True,
    srcs = ["vectorised_test.cc"],
    copts = COPTS,
    linkstatic = True,
    deps = [
        ":support",
        "//portable:op",
    ],
    alwayslink = True,
)

# A process chooses its width once. A CPU that lacks one uses its widest.
[
    cc_test(
        name = "vectorised_%s_test" % width,
        size = "small",
        env = {"PORTABLE_VECTOR_BYTES": width},
        deps = [":vectorised_cases"],
    )
    for width in [
        "16",
        "32",
        "64",
    ]
]
