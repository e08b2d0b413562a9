load(":checked_library.bzl", "built_in_ops")

package(default_visibility = ["//visibility:public"])

exports_files([
    "check_library.py",
    "lite_loader.py",
    "op_loader.py",
    "record.py",
])

filegroup(
    name = "check_scripts",
    srcs = [
        "check_library.py",
        "linkage.py",
        "record.py",
        "sanitizers.py",
    ],
)

built_in_ops(name = "built_in_ops")
