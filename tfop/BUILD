load("@rules_python//python:defs.bzl", "py_library")

exports_files([
    "testing/counted.py",
    "testing/snapshot.py",
])

# tfop.testing, for the ops' tests.
py_library(
    name = "testing",
    srcs = ["__init__.py"] + glob(["testing/**/*.py"]),
    imports = [".."],
    visibility = ["//visibility:public"],
    deps = ["@local_config_checker//:needs"],
)
