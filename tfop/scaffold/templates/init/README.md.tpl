# ${name}

Custom ops for TensorFlow, in the namespace `${namespace}`. Building them needs Linux, Python 3.10 or
later, make and g++.

```sh
make setup && source .venv/bin/activate && ./configure.sh
python -m tfop new my_op            # writes my_op/, with an op to edit
bazel test //my_op:all
bazel build :build_pip_pkg && bazel-bin/build_pip_pkg artifacts
```

Run `pip install artifacts/*.whl`, and start Python outside this folder:

```pycon
>>> import my_op
>>> my_op.my_op([2.0, 3.0]).numpy().tolist()
[4.0, 9.0]
```

`make test` runs the linters and all tests, and `make release` builds one wheel for several TensorFlow
versions. The manual is in `docs/`; start at `docs/tutorial/starting.md`.
