# ${name}

Custom ops for TensorFlow. Building them needs Linux, Python 3.10 or later, make and g++.

```sh
${make} setup                 # installs TensorFlow, Bazel and tfop inside this folder
source .venv/bin/activate
${make} test                  # tests the ops, and puts their wheel in artifacts/
```

`tfop new NAME` adds an op, and `${make} release` builds one wheel for several TensorFlow versions.
After `${make} setup`, the manual is in `.tfop/sdk/docs/`; start at `tutorial/starting.md`.
