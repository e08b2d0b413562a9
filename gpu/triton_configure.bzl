"""Makes @local_config_triton. Bazel fetches it only for a target that needs Triton."""

load("//tfop:run_probe.bzl", "run_tool")

def _triton_configure_impl(repository_ctx):
    # The probe reads these. Asking for them here runs it again when they change.
    repository_ctx.getenv("TRITON_PYTHON")
    repository_ctx.getenv("TRITON_PACKAGES")
    repository_ctx.report_progress("Installing Triton, once")
    run_tool(repository_ctx, ["triton"], "triton.json")
    repository_ctx.file("BUILD", 'exports_files(["python.sh"])\n', executable = False)

triton_configure = repository_rule(
    implementation = _triton_configure_impl,
    doc = "Exposes `:python.sh`, which starts a Python that has Triton.",
)
