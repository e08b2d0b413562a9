# The SDK's file defines this config, so without that file Bazel says what to do.
build --config=run_configure_sh_first
try-import %workspace%/.tfop/sdk/.bazelrc
