# For Bazel 8 and 9. Bazel 7 reads WORKSPACE.
bazel_dep(name = "platforms", version = "1.0.0")
bazel_dep(name = "rules_cc", version = "0.2.14")
bazel_dep(name = "rules_python", version = "1.7.0")
bazel_dep(name = "rules_shell", version = "0.6.1")
bazel_dep(name = "tensorflow_custom_ops")
local_path_override(
    module_name = "tensorflow_custom_ops",
    path = ".tfop/sdk",
)

local_config = use_extension("@tensorflow_custom_ops//tf:extensions.bzl", "local_config")
use_repo(local_config, "cc_packages", "local_config_aarch64", "local_config_android_arm64", "local_config_cuda", "local_config_macos_arm64", "local_config_manylinux", "local_config_tf", "local_config_windows_x86_64")

register_toolchains(
    "@local_config_tf//:all",
    "@rules_python//python/runtime_env_toolchains:all",
)
