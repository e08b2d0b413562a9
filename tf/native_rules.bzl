"""Local stand-ins for the rule sets that Bazel 7 would otherwise download."""

def _forward(folder, *rules):
    """Gives each rule a file of its own, and puts all of them in defs.bzl."""
    macro = "def {0}(**kwargs):\n    native.{0}(**kwargs)\n"
    files = {"%s/%s.bzl" % (folder, rule): macro.format(rule) for rule in rules}
    return files | {folder + "/defs.bzl": "".join(files.values())}

def _export(source, *names, **renamed):
    pairs = ({name: name for name in names} | renamed).items()
    return "".join(['load("{0}", _{1} = "{2}")\n'.format(source, *pair) for pair in pairs] +
                   ["{0} = _{0}\n".format(name) for name, _ in pairs])

_REPOSITORIES = {
    "bazel_skylib": {
        "bzl_library.bzl": "def bzl_library(name, **_):\n    native.filegroup(name = name)\n",
    },
    "rules_cc": _forward(
        "cc",
        "cc_binary",
        "cc_import",
        "cc_library",
        "cc_test",
        "cc_toolchain",
        "cc_toolchain_suite",
    ) | {
        "cc/action_names.bzl": _export("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES"),
        "cc/cc_toolchain_config_lib.bzl": _export(
            "@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl",
            "feature",
            "flag_group",
            "flag_set",
            "tool_path",
        ),
        "cc/find_cc_toolchain.bzl": _export(
            "@bazel_tools//tools/cpp:toolchain_utils.bzl",
            find_cc_toolchain = "find_cpp_toolchain",
            use_cc_toolchain = "use_cpp_toolchain",
        ),
        # A file cannot export a built-in under the built-in's own name.
        "cc/common/built_in.bzl": "built_in = struct(CcInfo = CcInfo, cc_common = cc_common)\n",
        "cc/common/cc_common.bzl": 'load(":built_in.bzl", "built_in")\ncc_common = built_in.cc_common\n',
        "cc/common/cc_info.bzl": 'load(":built_in.bzl", "built_in")\nCcInfo = built_in.CcInfo\n',
    },
    "rules_python": _forward("python", "py_binary", "py_library", "py_runtime", "py_test") | {
        "python/py_runtime_pair.bzl": _export("@bazel_tools//tools/python:toolchain.bzl", "py_runtime_pair"),
    },
    "rules_shell": _forward("shell", "sh_binary", "sh_library", "sh_test"),
}

def _stand_in_impl(repository_ctx):
    for path, content in _REPOSITORIES[repository_ctx.name].items():
        repository_ctx.file(path, content, executable = False)
        repository_ctx.file(str(repository_ctx.path(path).dirname) + "/BUILD", executable = False)

_stand_in = repository_rule(implementation = _stand_in_impl)

# buildifier: disable=unnamed-macro
def native_rules():
    """Defines rules_cc, rules_python, rules_shell and bazel_skylib over Bazel's own rules.

    A repository that WORKSPACE has already defined is kept, so the real one can be used.
    """
    for name in _REPOSITORIES:
        if not native.existing_rule(name):
            _stand_in(name = name)
