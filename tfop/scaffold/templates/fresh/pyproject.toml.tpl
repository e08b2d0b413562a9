[build-system]
# The one pin of the tool. `tfop upgrade` moves it.
requires = ["${tool_pin}"]
build-backend = "tfop.backend"

[project]
name = "${name}"
version = "0.1.0"
description = "Custom ops for TensorFlow"
readme = "README.md"
license-files = ["LICENSE"]
requires-python = ">=3.10"
# The build fills these in, from [tool.tfop] and the TensorFlow that it used.
dynamic = ["dependencies", "optional-dependencies"]

[tool.tfop]
# `tfop new` names its ops ${namespace}>MyOp.
op-namespace = "${namespace}"
# What your packages need besides TensorFlow, such as "numpy>=1.26".
dependencies = []
