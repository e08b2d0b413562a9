"""The flags of the toolchains. None holds an absolute path."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load(":config.bzl", "KIND", "TOOLS")

_COMPILE = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile, ACTION_NAMES.preprocess_assemble]
_LINK = [
    ACTION_NAMES.cpp_link_dynamic_library,
    ACTION_NAMES.cpp_link_executable,
    ACTION_NAMES.cpp_link_nodeps_dynamic_library,
]

_USES_ZIG = KIND in ("macos_arm64", "windows_x86_64")

def _flags(name, actions, flags, enabled = True):
    flag_sets = [flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])]
    return feature(name = name, enabled = enabled, flag_sets = flag_sets)

def _gcc(old_libstdcxx):
    # What the old libstdc++ has comes from the user's system. The rest, such as a string stream's
    # constructor, is linked in and hidden. A cross build links in all that it uses.
    system_libraries = [old_libstdcxx.path] if old_libstdcxx else ["-static-libgcc"]
    return [
        _flags("relative_headers", _COMPILE, ["-fno-canonical-system-headers"]),
        # The cross compiler comes without it.
        _flags("gold", _LINK, ["-fuse-ld=gold"], enabled = KIND == "manylinux"),
        _flags("system_libraries", _LINK, ["-Wl,--as-needed"] + system_libraries + [
            "-l:libstdc++.a",
            "-Wl,--exclude-libs,libstdc++.a",
            # This glibc keeps these apart from libc.
            "-lm",
            "-ldl",
            "-lrt",
            "-Wl,--no-as-needed",
            "-pthread",
        ]),
    ]

def _android():
    return [
        _flags("target", _COMPILE + _LINK, ["--target=aarch64-linux-android24"]),
        _flags("system_libraries", _LINK, [
            "--driver-mode=g++",
            "-fuse-ld=lld",
            "-static-libstdc++",
            # Recent devices have pages of 16 KB.
            "-Wl,-z,max-page-size=16384",
        ]),
    ]

def _own_features(ctx):
    if KIND == "libcxx" or _USES_ZIG:
        return []  # Its compiler is a script, which has the flags that make uses too.
    return _android() if KIND == "android_arm64" else _gcc(ctx.file.old_libstdcxx)

def _toolchain_config_impl(ctx):
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = KIND,
        compiler = "clang" if KIND in ("android_arm64", "libcxx") or _USES_ZIG else "gcc",
        target_cpu = KIND,
        target_libc = "bionic" if KIND == "android_arm64" else "glibc",
        target_system_name = "linux",
        tool_paths = [tool_path(name = tool, path = "tools/" + tool) for tool in TOOLS],
        # A cached result lists the compiler's headers where another checkout has them.
        cxx_builtin_include_directories = ["/"],
        features = [
            feature(name = "supports_pic", enabled = True),
            feature(name = "supports_start_end_lib", enabled = KIND in ("android_arm64", "manylinux")),
            _flags("warn_and_harden", _COMPILE, ["-Wall", "-fstack-protector"]),
            _flags("opt", _COMPILE, ["-O2", "-DNDEBUG", "-D_FORTIFY_SOURCE=1", "-ffunction-sections", "-fdata-sections"], enabled = False),
            _flags("dbg", _COMPILE, ["-g"], enabled = False),
            _flags("no_clock", _COMPILE, ["-Wno-builtin-macro-redefined"] + [
                '-D__%s__="redacted"' % macro
                for macro in ("DATE", "TIME", "TIMESTAMP")
            ]),
            _flags("link", _LINK, ["-Wl,--gc-sections", "-Wl,-z,relro,-z,now"], enabled = not _USES_ZIG),
        ] + _own_features(ctx),
    )

toolchain_config = rule(
    implementation = _toolchain_config_impl,
    attrs = {"old_libstdcxx": attr.label(allow_single_file = True)},
)
