"""The repositories that custom_op needs, for a WORKSPACE file."""

load("//gpu:cuda_configure.bzl", "cuda_configure")
load("//gpu:triton_configure.bzl", "triton_configure")
load("//release:toolchains.bzl", "toolchain_configure")
load("//tf/private:pin.bzl", "pin_check")
load("//tfop:cc_packages.bzl", "cc_packages")
load("//tfop:checker_needs.bzl", "checker_needs")
load("//tfop:protoc.bzl", "protoc_configure")
load(":native_rules.bzl", "native_rules")
load(":tf_configure.bzl", "tf_configure")

# buildifier: disable=unnamed-macro
def local_repositories():
    """Defines a repository for TensorFlow, CUDA, Triton, check_op, protoc, cc-packages and each C++ toolchain."""
    pin_check(name = "local_config_pin")
    tf_configure(name = "local_config_tf")
    cuda_configure(name = "local_config_cuda")
    triton_configure(name = "local_config_triton")
    checker_needs(name = "local_config_checker")
    protoc_configure(name = "local_config_protoc")
    cc_packages(name = "cc_packages")
    for kind in ("aarch64", "android_arm64", "libcxx", "macos_arm64", "manylinux", "windows_x86_64"):
        toolchain_configure(name = "local_config_" + kind, kind = kind)

# buildifier: disable=unnamed-macro
def custom_op_workspace():
    """Defines the repositories, and registers the Python and the compiler that suit TensorFlow."""
    native_rules()
    local_repositories()
    native.register_toolchains("@local_config_tf//:all")
