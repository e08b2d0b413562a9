"""What the wheel builder needs to know of a build."""

load("@rules_shell//shell:sh_library.bzl", "sh_library")
load("//tf/private:copy_file.bzl", "copy_file")

def wheel_support(name = "wheel_support"):
    """Defines a dependency for //:build_pip_pkg. Call it in the project's tf/BUILD.

    Args:
      name: The name of the target.
    """

    # They are copied, because a script cannot know where another repository lies in its runfiles.
    copy_file(name = "python_copy", src = Label("@local_config_tf//:python.sh"), out = "python")
    copy_file(name = "identity_copy", src = Label("@local_config_tf//:identity.json"), out = "identity.json")
    sh_library(name = name, data = ["identity.json", "python"], visibility = ["//visibility:public"])
