"""Makes @local_config_checker: what tfop.testing imports, which the test's Python may lack."""

load(":run_probe.bzl", "run_probe")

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
    run_probe(repository_ctx, Label(":__main__.py"), "needs.json", ["checker-needs"])
    repository_ctx.file("BUILD", _BUILD, executable = False)

checker_needs = repository_rule(implementation = _checker_needs_impl)
