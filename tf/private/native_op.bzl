"""The C++ targets of a custom_op with abi = "native"."""

load("@local_config_cuda//cuda:build_defs.bzl", "cuda_library", "if_cuda")
load("@local_config_tf//:config.bzl", "OP_COPTS", "STUB_SERVES", "VERSION_LINKOPTS")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(":checked_library.bzl", "STUB", "TSAN_EDGES", "stub_linkopt")

_IS_CROSS = Label("@local_config_tf//:cross_build")
_XLA_STUB = Label("//portable:stub/libtensorflow_cc.so.2")

def native_targets(name, library, srcs, hdrs, cuda_srcs, xla_srcs, deps, copts, cuda_copts, linkopts, visibility):
    """Defines NAME_cc and the library.

    Args:
      name: The name of the custom_op.
      library: The name of the shared library.
      srcs: As for custom_op.
      hdrs: As for custom_op.
      cuda_srcs: As for custom_op.
      xla_srcs: As for custom_op.
      deps: As for custom_op.
      copts: As for custom_op.
      cuda_copts: As for custom_op.
      linkopts: As for custom_op.
      visibility: As for custom_op.
    """

    # TensorFlow's headers come first, as a dependency may bring another Abseil or Eigen. Its
    # library comes last, or what it exports would take the place of a dependency's code.
    deps = [Label("@local_config_tf//:tf_header_lib")] + deps
    framework = [Label("@local_config_tf//:libtensorflow_framework")]
    xla = [Label("@local_config_tf//:xla")] if xla_srcs else []
    precompiled_header = select({
        Label("//tf:precompiled_header_off"): [],
        "//conditions:default": [Label("//tf:precompiled_op_kernel")],
    })

    if cuda_srcs:
        cuda_library(
            name = name + "_cuda",
            srcs = cuda_srcs,
            hdrs = hdrs,
            copts = OP_COPTS + copts,
            cuda_copts = cuda_copts,
            deps = deps,
        )

    cc_library(
        name = name + "_without_framework",
        srcs = srcs + xla_srcs,
        hdrs = hdrs,
        copts = OP_COPTS + copts,
        local_defines = if_cuda(["GOOGLE_CUDA=1"] if cuda_srcs else []),
        linkopts = linkopts,
        deps = if_cuda([name + "_cuda"] if cuda_srcs else []) + deps + xla,
        implementation_deps = precompiled_header,
        # GCC does not report the headers inside it, so Bazel would miss a change to them.
        additional_compiler_inputs = precompiled_header,
        # Nothing refers to a registration, so the linker would drop it.
        alwayslink = True,
        linkstatic = True,
    )

    cc_library(name = name + "_cc", deps = [name + "_without_framework"] + framework, visibility = visibility)

    # A cross build has no TensorFlow for its processor, so it always links stubs.
    def with_stubs(yes, no):
        return yes if STUB_SERVES and not xla_srcs else select({_IS_CROSS: yes, "//conditions:default": no})

    stubs = [STUB] + ([_XLA_STUB] if xla_srcs else [])
    cc_binary(
        name = library,
        additional_linker_inputs = with_stubs(stubs, []),
        linkopts = with_stubs([stub_linkopt(stub) for stub in stubs] + VERSION_LINKOPTS, []),
        linkshared = True,
        deps = with_stubs([name + "_without_framework"], [name + "_cc"]) + [TSAN_EDGES],
    )
