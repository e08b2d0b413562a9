"""Makes @local_config_cuda: the CUDA toolkit if TF_NEED_CUDA=1, and empty targets if not."""

load("//tfop:run_probe.bzl", "run_probe", "write_constants")

def _cuda_configure_impl(repository_ctx):
    cuda = {"architectures": [], "gencode": [], "includes": []}
    is_configured = repository_ctx.getenv("TF_NEED_CUDA") == "1"
    if is_configured:
        # The probe reads these. Asking for them here runs it again when they change.
        repository_ctx.getenv("CUDA_TOOLKIT_PATH")
        repository_ctx.getenv("TF_CUDA_COMPUTE_CAPABILITIES")
        cuda = run_probe(repository_ctx, Label("//gpu/private:probe.py"), "cuda.json")

    write_constants(
        repository_ctx,
        "cuda/config.bzl",
        ARCHITECTURES = cuda["architectures"],
        GENCODE = cuda["gencode"],
        INCLUDES = cuda["includes"],
        IS_CONFIGURED = is_configured,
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
