# Everything for Ascend is in this folder. Delete it if you have no use for that.

load("@rules_cc//cc:defs.bzl", "cc_test")
load(":defs.bzl", "ASCEND_PYTHON", "NEEDS_ASCEND", "ascend_kernel", "cann_library", "cann_state", "supported_ops")

DTYPES = [
    "fp16",
    "fp32",
]

[
    ascend_kernel(
        name = "add_" + dtype,
        src = "//examples/triton_add/kernel:add.py",
        constants = {"BLOCK": 4096},
        kernel = "add",
        signature = {
            "x": "*k" + dtype,
            "y": "*k" + dtype,
            "z": "*" + dtype,
            "size": "i64",
        },
    )
    for dtype in DTYPES
]

cann_state(name = "cann_state")

LAUNCHES = ["launches.h"] + ["add_%s.h" % dtype for dtype in DTYPES]

cann_library(
    name = "library",
    srcs = [
        "graph_engine_op.cc",
        "output.h",
    ] + LAUNCHES + ["add_%s.cc" % dtype for dtype in DTYPES],
    out = "opp/libcust_opapi.so",
    python = ASCEND_PYTHON,
)

supported_ops(
    name = "supported_ops",
    out = "opp/framework/tensorflow/npu_supported_ops.json",
    ops = ["AddCustom"],
)

# ASCEND_CUSTOM_OPP_PATH names the folder of these files.
filegroup(
    name = "custom_opp",
    srcs = [
        ":library",
        ":supported_ops",
    ],
    target_compatible_with = NEEDS_ASCEND,
)

cc_test(
    name = "launches_test",
    size = "small",
    srcs = ["launches_test.cc"] + LAUNCHES,
    target_compatible_with = NEEDS_ASCEND,
)

cc_test(
    name = "output_test",
    size = "small",
    srcs = [
        "output.h",
        "output_test.cc",
    ],
)

config_setting(
    name = "using_ascend",
    define_values = {"ascend": "true"},
)

constraint_setting(name = "ascend")

# No platform has this. Bazel names it when it cannot build a target here.
constraint_value(
    name = "needs_config_ascend",
    constraint_setting = ":ascend",
)
