"""Makes the C++ toolchains: one for each --config that names one, and one for libc++."""

load("//tfop:run_probe.bzl", "run_tool", "write_constants")

_CONSTRAINTS = {
    "aarch64": ["@platforms//cpu:aarch64", "@platforms//os:linux"],
    "android_arm64": ["@platforms//cpu:aarch64", "@platforms//os:android"],
    "libcxx": [],
    "macos_arm64": ["@platforms//cpu:aarch64", "@platforms//os:macos"],
    "manylinux": [],
    "windows_x86_64": ["@platforms//cpu:x86_64", "@platforms//os:windows"],
}

def _toolchain_configure_impl(repository_ctx):
    kind = repository_ctx.attr.kind
    if kind == "android_arm64":
        repository_ctx.getenv("ANDROID_NDK_HOME")  # A change then runs this again.
    elif kind == "libcxx":
        repository_ctx.getenv("CXX")
        repository_ctx.getenv("TF_NEED_CUDA")
        repository_ctx.report_progress("Finding or installing a compiler for libc++")
    else:
        repository_ctx.report_progress("Installing a compiler, once")
    arguments = ["toolchain", "--kind=" + kind]
    toolchain = run_tool(repository_ctx, arguments, "toolchain.json")
    write_constants(
        repository_ctx,
        "config.bzl",
        CONSTRAINTS = _CONSTRAINTS[kind],
        KIND = kind,
        TOOLS = toolchain["tools"],
    )
    repository_ctx.symlink(Label("//release/private:toolchain_config.bzl"), "toolchain_config.bzl")
    repository_ctx.symlink(Label("//release/private:toolchain.BUILD"), "BUILD")

toolchain_configure = repository_rule(
    implementation = _toolchain_configure_impl,
    attrs = {"kind": attr.string(default = "manylinux", values = _CONSTRAINTS.keys())},
    doc = "Exposes `:toolchain` and, for a cross build, its `:platform`.",
)
