load("@rules_cc//cc:defs.bzl", "cc_library")
load(":checked_library.bzl", "built_in_ops")

package(default_visibility = ["//visibility:public"])

exports_files([
    "check_library.py",
    "linkage.py",
    "record.py",
    "run_in_copy.py",
    "sanitizers.py",
])

filegroup(
    name = "check_scripts",
    srcs = [
        "check_library.py",
        "function_module.py",
        "linkage.py",
        "record.py",
        "sanitizers.py",
        "//tf/runtime:_runtime/attributes.py",
        "//tf/runtime:_runtime/classes.py",
        "//tf/runtime:_runtime/definitions.py",
        "//tf/runtime:_runtime/queries.py",
        "//tf/runtime:_runtime/signatures.py",
    ],
)

built_in_ops(name = "built_in_ops")

config_setting(
    name = "thread_sanitizer",
    define_values = {"thread_sanitizer": "true"},
)

# Each op library links this. It is empty, except under --config=tsan.
cc_library(
    name = "tsan_edges",
    srcs = select({
        ":thread_sanitizer": ["tsan_edges.cc"],
        "//conditions:default": [],
    }),
    copts = ["-fno-sanitize=thread"],
    linkstatic = True,
    alwayslink = True,
)
