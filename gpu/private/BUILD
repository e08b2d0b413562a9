package(default_visibility = ["//visibility:public"])

exports_files(["nvcc.py"])

constraint_setting(name = "cuda")

# No platform has this. Bazel names it when it cannot build a CUDA target.
constraint_value(
    name = "needs_config_cuda",
    constraint_setting = ":cuda",
)
