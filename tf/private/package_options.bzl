"""Gives an op the right Abseil and protobuf, when a library of @cc_packages brings its own.

A native op uses TensorFlow's, and a portable op the package's. tfop/environments/cc_packages writes
the files that this rule reads.
"""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _package_options_impl(ctx):
    linking = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).linking_context
    files = [
        file
        for linker_input in linking.linker_inputs.to_list()
        for file in linker_input.additional_inputs
        if linker_input.owner.workspace_name.endswith("cc_packages")
    ]
    if ctx.attr.abi == "native":
        for file in files:
            if file.basename in ("libabseil.link", "libprotobuf.link"):
                fail("A native op gets Abseil and protobuf from TensorFlow, but this one depends " +
                     "on @cc_packages//:%s. " % file.basename.removesuffix(".link") +
                     "Remove that from deps, or set abi = \"portable\".")
        return [CcInfo()]
    flags = ["-Wl,@" + file.path for file in files if file.extension == "portable"]
    linker_input = cc_common.create_linker_input(owner = ctx.label, user_link_flags = flags)
    return [CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input])))]

_package_options = rule(
    implementation = _package_options_impl,
    attrs = {"abi": attr.string(), "deps": attr.label_list(providers = [CcInfo])},
)

# buildifier: disable=unnamed-macro
def with_package_options(op, deps):
    """Joins `deps` and the options in one target, so that they may repeat what every op gets.

    Args:
      op: The struct that custom_op makes.
      deps: Its C++ libraries.

    Returns:
      A list of that target, or an empty one.
    """
    if not deps:
        return []
    options, joined = "_%s_package_options" % op.name, "_%s_deps" % op.name
    _package_options(name = options, abi = op.abi, deps = deps)
    cc_library(name = joined, deps = deps + [options])
    return [joined]
