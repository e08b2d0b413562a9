"""The C++ targets of a custom_op with abi = "native"."""

load("@local_config_cuda//cuda:build_defs.bzl", "cuda_library", "if_cuda")
load("@local_config_tf//:config.bzl", "OP_COPTS", "STUB_SERVES", "VERSION_LINKOPTS")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(":checked_library.bzl", "STUB", "TSAN_EDGES", "stub_linkopt")

_IS_CROSS = Label("@local_config_tf//:cross_build")
_XLA_STUB = Label("//portable:stub/libtensorflow_cc.so.2")

def _with_protos_compiled(op):
    """Returns the op's srcs, hdrs and copts, with the C++ of each .proto file in its place."""
    protos = [each for each in op.srcs if each.endswith(".proto")] if type(op.srcs) == "list" else []
    if not protos:
        return op.srcs, op.hdrs, op.copts
    protoc = Label("@local_config_protoc//:protoc")
    stems = [each.removesuffix(".proto") for each in protos]
    folder = op.name + "_protos/" + native.package_name()
    sources, headers = [[_joined(folder, stem + end) for stem in stems] for end in (".pb.cc", ".pb.h")]
    native.genrule(
        name = op.name + "_protoc",
        srcs = protos,
        outs = sources + headers,
        cmd = "$(location %s) --cpp_out=$(RULEDIR)/%s_protos $(SRCS)" % (protoc, op.name),
        tools = [protoc],
    )

    # A source may include a header by any ending of its path.
    folders = {"/".join(each.split("/")[:-count]): None for each in headers for count in range(each.count("/"), 0, -1)}
    copts = ["-iquote$(BINDIR)/" + _joined(native.package_name(), each) for each in folders]
    return [each for each in op.srcs if each not in protos] + sources, op.hdrs + headers, op.copts + copts

def _joined(*parts):
    return "/".join([part.strip("/") for part in parts if part])

# buildifier: disable=unnamed-macro
def native_targets(op, deps):
    """Defines NAME_cc and the unchecked library.

    Args:
      op: The struct that custom_op makes.
      deps: Its C++ libraries.
    """

    # TensorFlow's headers come first, as a dependency may bring another Abseil or Eigen. Its
    # library comes last, or what it exports would take the place of a dependency's code.
    deps = [Label("@local_config_tf//:tf_header_lib")] + deps
    srcs, hdrs, copts = _with_protos_compiled(op)
    stubs = [STUB]
    local_defines = []
    if op.cuda_srcs:
        cuda_library(
            name = op.name + "_cuda",
            srcs = op.cuda_srcs,
            hdrs = hdrs,
            copts = OP_COPTS + copts,
            cuda_copts = op.cuda_copts,
            deps = deps,
        )
        deps = if_cuda([op.name + "_cuda"]) + deps
        local_defines = if_cuda(["GOOGLE_CUDA=1"])
    if op.xla_srcs:
        deps = deps + [Label("@local_config_tf//:xla")]
        stubs.append(_XLA_STUB)

    precompiled_header = select({
        Label("//tf:precompiled_header_off"): [],
        "//conditions:default": [Label("//tf:precompiled_op_kernel")],
    })
    without_framework = op.name + "_without_framework"
    cc_library(
        name = without_framework,
        srcs = srcs + op.xla_srcs,
        hdrs = hdrs,
        copts = OP_COPTS + copts,
        local_defines = local_defines,
        linkopts = op.linkopts,
        deps = deps,
        implementation_deps = precompiled_header,
        # GCC does not report the headers inside it, so Bazel would miss a change to them.
        additional_compiler_inputs = precompiled_header,
        # Nothing refers to a registration, so the linker would drop it.
        alwayslink = True,
        linkstatic = True,
    )
    cc_library(
        name = op.name + "_cc",
        deps = [without_framework, Label("@local_config_tf//:libtensorflow_framework")],
        visibility = op.visibility,
    )

    def if_stubs(if_true, if_false = []):
        if STUB_SERVES and not op.xla_srcs:
            return if_true

        # A cross build has no TensorFlow for its processor, so it always links stubs.
        return select({_IS_CROSS: if_true, "//conditions:default": if_false})

    cc_binary(
        name = op.unchecked,
        additional_linker_inputs = if_stubs(stubs),
        linkopts = if_stubs([stub_linkopt(stub) for stub in stubs] + VERSION_LINKOPTS),
        linkshared = True,
        deps = if_stubs([without_framework], [op.name + "_cc"]) + [TSAN_EDGES],
    )
