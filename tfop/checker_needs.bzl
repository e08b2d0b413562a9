"""Makes @local_config_checker: what tfop.testing imports, which the test's Python may lack."""

load(":run_probe.bzl", "run_tool")

_BUILD = """\
load("@rules_python//python:defs.bzl", "py_library")

py_library(
    name = "needs",
    srcs = glob(["site/**/*.py"]),
    imports = ["site"],
    visibility = ["//visibility:public"],
)
"""

def _checker_needs_impl(repository_ctx):
    run_tool(repository_ctx, ["checker-needs"], "needs.json")
    repository_ctx.file("BUILD", _BUILD, executable = False)

checker_needs = repository_rule(implementation = _checker_needs_impl)
