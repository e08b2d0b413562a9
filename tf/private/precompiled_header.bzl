"""Precompiles a header, for the sources that include it first.

GCC looks for NAME.gch wherever it looks for NAME, and uses it only if the flags and macros
agree. So a source means the same with or without this rule, and no flag forces the header in.
"""

load("@local_config_tf//:config.bzl", "OP_COPTS")
load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _compile(ctx, toolchain, source, output):
    headers = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    cpp = ctx.fragments.cpp
    action = dict(feature_configuration = features, action_name = ACTION_NAMES.cpp_compile)
    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        source_file = source.path,
        output_file = output.path,
        user_compile_flags = cpp.copts + cpp.cxxopts + OP_COPTS + ["-x", "c++-header"],
        system_include_directories = headers.system_includes,
        include_directories = headers.includes,
        preprocessor_defines = headers.defines,
        use_pic = True,
    )
    ctx.actions.run(
        executable = cc_common.get_tool_for_action(**action),
        arguments = cc_common.get_memory_inefficient_command_line(variables = variables, **action),
        env = cc_common.get_environment_variables(variables = variables, **action),
        use_default_shell_env = True,
        inputs = depset([source], transitive = [headers.headers, toolchain.all_files]),
        outputs = [output],
        mnemonic = "CppPrecompile",
        progress_message = "Precompiling %s, once" % ctx.attr.header,
    )

def _precompiled_header_impl(ctx):
    toolchain = find_cc_toolchain(ctx)
    if "gcc" not in toolchain.compiler:
        return [CcInfo()]

    # When GCC rejects the precompiled file, or meets a second #include, it reads this one.
    fallback = ctx.actions.declare_file(ctx.label.name + "/" + ctx.attr.header)
    ctx.actions.write(fallback, "#include <%s>\n" % ctx.attr.header)
    precompiled = ctx.actions.declare_file(fallback.basename + ".gch", sibling = fallback)
    _compile(ctx, toolchain, source = fallback, output = precompiled)

    return [
        DefaultInfo(files = depset([precompiled])),
        CcInfo(compilation_context = cc_common.create_compilation_context(
            headers = depset([fallback, precompiled]),
            quote_includes = depset([fallback.path.removesuffix("/" + ctx.attr.header)]),
        )),
    ]

precompiled_header = rule(
    implementation = _precompiled_header_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "header": attr.string(mandatory = True, doc = "The path, as an #include spells it."),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)
