load("//tf:defs.bzl", "python_package")

# Lets Bazel test the ops that lie below this folder.
python_package(
    name = "${name}_files",
${arguments})
