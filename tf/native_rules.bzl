"""Local stand-ins for the rule sets that Bazel 7 would otherwise download."""

def _forward(*rules):
    return "".join(["def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(r) for r in rules])

_REPOSITORIES = {
    "bazel_skylib": {"bzl_library.bzl": "def bzl_library(name, **_):\n    native.filegroup(name = name)\n"},
    "rules_cc": {
        "cc/defs.bzl": _forward(
            "cc_binary",
            "cc_import",
            "cc_library",
            "cc_test",
            "cc_toolchain",
            "cc_toolchain_suite",
        ),
    },
    "rules_python": {
        "python/defs.bzl": _forward("py_binary", "py_library", "py_runtime", "py_test"),
        "python/py_runtime_pair.bzl": (
            'load("@bazel_tools//tools/python:toolchain.bzl", _pair = "py_runtime_pair")\n' +
            "py_runtime_pair = _pair\n"
        ),
    },
    "rules_shell": {
        "shell/sh_binary.bzl": _forward("sh_binary"),
        "shell/sh_library.bzl": _forward("sh_library"),
        "shell/sh_test.bzl": _forward("sh_test"),
    },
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
