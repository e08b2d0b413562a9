"""Makes @cc_packages: a cc_library for each package of `cc-packages`, and for each that they need."""

load(":run_probe.bzl", "run_tool", "write_constants")

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")
load(":config.bzl", "TARGETS")

# To add a target, list its package in cc-packages, under [tool.tfop] in pyproject.toml.
[
    cc_library(
        name = name,
        additional_linker_inputs = ["installed/%s.%s" % (name, kind) for kind in ("link", "portable")],
        defines = ["'%s'" % define for define in target["defines"]],
        features = ["system_include_paths"],
        includes = ["installed/" + folder for folder in target["includes"]],
        linkopts = ["-Wl,@$(location installed/%s.link)" % name],
        textual_hdrs = glob(
            ["installed/%s/**" % folder for folder in target["includes"]],
            allow_empty = True,
        ),
        visibility = ["//visibility:public"],
    )
    for name, target in TARGETS.items()
]
"""

def _cc_packages_impl(repository_ctx):
    repository_ctx.report_progress("Installing the libraries of cc-packages")
    arguments = ["cc-packages", repository_ctx.workspace_root]
    packages = run_tool(repository_ctx, arguments, "packages.json")
    write_constants(repository_ctx, "config.bzl", TARGETS = packages["targets"])
    repository_ctx.file("BUILD", _BUILD, executable = False)

cc_packages = repository_rule(implementation = _cc_packages_impl)
