workspace(name = "tensorflow_custom_ops")

load("//gpu:cuda_configure.bzl", "cuda_configure")
load("//tf:native_rules.bzl", "native_rules")
load("//tf:tf_configure.bzl", "tf_configure")

native_rules()

tf_configure(name = "local_config_tf")

cuda_configure(name = "local_config_cuda")

register_toolchains("@local_config_tf//:python_toolchain")
