"""The C++ targets of a custom_op with abi = "portable". None depends on TensorFlow's version."""

load("@local_config_cuda//cuda:build_defs.bzl", "cuda_library", "if_cuda")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//portable:flags.bzl", "LITE_LINKOPTS", "PORTABLE_COPTS")
load("//portable:linking.bzl", "by_system")
load(":checked_library.bzl", "STUB", "TSAN_EDGES", "stub_linkopt")

_EXPORTS = Label("//portable:tf/exports.lds")
_JAX_EXPORTS = Label("//portable:jax/exports.lds")
_LITE_EXPORTS = Label("//portable:lite/exports.lds")

def _only(exports):
    return "-Wl,--version-script=$(location %s)" % exports

def portable_targets(name, library, srcs, hdrs, cuda_srcs, deps, copts, cuda_copts, linkopts, visibility):
    """Defines NAME_cc and the library.

    Args:
      name: The name of the custom_op.
      library: The name of the shared library.
      srcs: As for custom_op.
      hdrs: As for custom_op.
      cuda_srcs: As for custom_op.
      deps: As for custom_op.
      copts: As for custom_op.
      cuda_copts: As for custom_op.
      linkopts: As for custom_op.
      visibility: As for custom_op.
    """
    cc_library(
        name = name + "_kernels",
        srcs = srcs,
        hdrs = hdrs,
        copts = PORTABLE_COPTS + copts,
        linkopts = linkopts,
        deps = deps + [Label("//portable:op")],
        implementation_deps = [Label("//portable:native_header_guard")],
        # Nothing refers to a registration, so the linker would drop it.
        alwayslink = True,
        linkstatic = True,
    )

    if cuda_srcs:
        cuda_library(
            name = name + "_cuda",
            srcs = cuda_srcs,
            hdrs = hdrs,
            copts = PORTABLE_COPTS + copts,
            cuda_copts = cuda_copts,
            deps = deps + [Label("//portable:cuda")],
        )

    # TFLite takes only the CPU's.
    cc_library(
        name = name + "_all_kernels",
        deps = [name + "_kernels"] + if_cuda([name + "_cuda"] if cuda_srcs else []),
    )

    cc_library(
        name = name + "_cc",
        deps = [name + "_all_kernels", Label("//portable:tensorflow_adapter")],
        visibility = visibility,
    )

    cc_binary(
        name = library,
        additional_linker_inputs = by_system([STUB, _EXPORTS], macos = [STUB]),
        linkopts = by_system([stub_linkopt(STUB), _only(_EXPORTS)], macos = ["$(location %s)" % STUB]),
        linkshared = True,
        deps = [name + "_cc", TSAN_EDGES],
    )

def lite_targets(name, visibility):
    """Defines NAME_lite_cc, NAME_lite.so and libNAME_lite.so, from the kernels of portable_targets.

    Args:
      name: The name of the custom_op.
      visibility: As for custom_op.

    Returns:
      The delegate.
    """
    cc_library(
        name = name + "_lite_cc",
        deps = [name + "_kernels", Label("//portable:lite_adapter")],
        visibility = visibility,
    )
    cc_binary(
        name = name + "_lite.so",
        additional_linker_inputs = [_LITE_EXPORTS],
        linkopts = by_system(LITE_LINKOPTS + [_only(_LITE_EXPORTS)]),
        linkshared = True,
        deps = [name + "_lite_cc"],
        visibility = visibility,
    )

    # An Android app packs only libraries that are named so.
    cc_binary(
        name = "lib%s_lite.so" % name,
        additional_linker_inputs = [_LITE_EXPORTS],
        linkopts = LITE_LINKOPTS + [_only(_LITE_EXPORTS), "-Wl,-soname,lib%s_lite.so" % name],
        linkshared = True,
        tags = ["manual"],
        deps = [name + "_lite_cc"],
        visibility = visibility,
    )
    return name + "_lite.so"

def jax_target(name, visibility):
    """Defines the library for JAX, from the kernels of portable_targets.

    Args:
      name: The name of the custom_op.
      visibility: As for custom_op.

    Returns:
      The library.
    """
    library = "python/ops/_%s_jax.so" % name
    cc_binary(
        name = library,
        additional_linker_inputs = [_JAX_EXPORTS],
        linkopts = by_system([_only(_JAX_EXPORTS)]),
        linkshared = True,
        deps = [name + "_all_kernels", Label("//portable:jax_adapter"), TSAN_EDGES],
        visibility = visibility,
    )
    return library
