"""Makes @local_config_cuda: the CUDA toolkit if TF_NEED_CUDA=1, and empty targets if not."""

load("//tfop:run_probe.bzl", "run_probe", "run_tool", "write_constants")

def _cuda_configure_impl(repository_ctx):
    cuda = {}
    is_configured = repository_ctx.getenv("TF_NEED_CUDA") == "1"

    # A build for the simulated GPU uses a toolkit that is there, and installs none.
    if is_configured or repository_ctx.getenv("TFOP_SIMULATED_GPU"):
        # The probe reads these. Asking for them here runs it again when they change.
        repository_ctx.getenv("CUDA_TOOLKIT_PATH")
        repository_ctx.getenv("TF_CUDA_COMPUTE_CAPABILITIES")
        cuda = run_probe(repository_ctx, Label("//gpu/private:probe.py"), "cuda.json")
    if is_configured and cuda["lacks"]:
        repository_ctx.report_progress("Installing what CUDA needs, once")
        cuda = run_tool(repository_ctx, ["toolchain", "--kind=cuda"], "cuda.json")

    write_constants(
        repository_ctx,
        "cuda/config.bzl",
        ARCHITECTURES = cuda.get("architectures", []),
        GENCODE = cuda.get("gencode", []),
        HAS_NVCC = "version" in cuda,
        INCLUDES = cuda.get("includes", []),
        IS_CONFIGURED = is_configured,
        NVCC_FITS = cuda.get("fits", False),
        OPTIONS = cuda.get("options", []),
        SIMULATED_HEADERS = str(Label("//gpu/simulated:headers")),
    )
    repository_ctx.symlink(Label("//gpu/private:local_config_cuda.BUILD"), "BUILD")
    repository_ctx.symlink(Label("//gpu/private:cuda.BUILD"), "cuda/BUILD")
    repository_ctx.template(
        "cuda/build_defs.bzl",
        Label("//gpu/private:build_defs.bzl.tpl"),
        {"%{rules}": str(Label("//gpu/private:cuda_library.bzl"))},
        executable = False,
    )

cuda_configure = repository_rule(
    implementation = _cuda_configure_impl,
    configure = True,
    doc = """Exposes `cuda:cuda_headers`, `cuda:cudart` and `cuda:build_defs.bzl`.

That file has `if_cuda`, `if_cuda_is_configured` and `cuda_library`.
""",
)
