"""The C++ targets of a custom_op with abi = "portable". None depends on TensorFlow's version."""

load("@local_config_cuda//cuda:build_defs.bzl", "cuda_library", "if_cuda")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//portable:flags.bzl", "LITE_LINKOPTS", "PORTABLE_COPTS")
load("//portable:linking.bzl", "by_system")
load(":checked_library.bzl", "STUB", "TSAN_EDGES", "stub_linkopt")
load(":op_rules.bzl", "other_libraries_of")

_EXPORTS = Label("//portable:exports.lds")
_LITE_EXPORTS = Label("//portable:lite/exports.lds")

def _exporting(exports):
    return "-Wl,--version-script=$(location %s)" % exports

def _lite_targets(op):
    # TFLite takes only the CPU's kernels.
    cc_library(
        name = op.name + "_lite_cc",
        deps = [op.name + "_kernels", Label("//portable:lite_adapter")],
        visibility = op.visibility,
    )
    linkopts = LITE_LINKOPTS + [_exporting(_LITE_EXPORTS)]
    common = dict(
        additional_linker_inputs = [_LITE_EXPORTS],
        linkshared = True,
        deps = [op.name + "_lite_cc"],
        visibility = op.visibility,
    )
    cc_binary(name = op.paths.others["lite"], linkopts = by_system(linkopts), **common)

    # An Android app packs only libraries whose names start with lib.
    for_android = "lib" + op.paths.others["lite"]
    cc_binary(name = for_android, linkopts = linkopts + ["-Wl,-soname," + for_android], tags = ["manual"], **common)

# buildifier: disable=unnamed-macro
def portable_targets(op, deps):
    """Defines NAME_cc and a library for each framework.

    Args:
      op: The struct that custom_op makes.
      deps: Its C++ libraries.
    """
    cc_library(
        name = op.name + "_kernels",
        srcs = op.srcs,
        hdrs = op.hdrs,
        copts = PORTABLE_COPTS + op.copts,
        linkopts = op.linkopts,
        deps = deps + [Label("//portable:op")],
        implementation_deps = [Label("//portable:native_header_guard")],
        # Nothing refers to a registration, so the linker would drop it.
        alwayslink = True,
        linkstatic = True,
    )
    kernels = [op.name + "_kernels"]
    if op.cuda_srcs:
        cuda_library(
            name = op.name + "_cuda",
            srcs = op.cuda_srcs,
            hdrs = op.hdrs,
            copts = PORTABLE_COPTS + op.copts,
            cuda_copts = op.cuda_copts,
            deps = deps + [Label("//portable:cuda")],
        )
        kernels = kernels + if_cuda([op.name + "_cuda"])

    cc_library(
        name = op.name + "_cc",
        deps = kernels + [Label("//portable:tensorflow_adapter")],
        visibility = op.visibility,
    )
    cc_binary(
        name = op.unchecked,
        additional_linker_inputs = by_system([STUB, _EXPORTS], macos = [STUB]),
        linkopts = by_system([stub_linkopt(STUB), _exporting(_EXPORTS)], macos = ["$(location %s)" % STUB]),
        linkshared = True,
        deps = [op.name + "_cc", TSAN_EDGES],
    )
    for framework, library in other_libraries_of(op).items():
        if framework == "lite":
            _lite_targets(op)
            continue
        cc_binary(
            name = library,
            additional_linker_inputs = [_EXPORTS],
            linkopts = by_system([_exporting(_EXPORTS)]),
            linkshared = True,
            deps = kernels + [Label("//portable:%s_adapter" % framework), TSAN_EDGES],
            visibility = op.visibility,
        )
