"""The Python half of `tfop port`, and how it reads the output of tests."""

import re

import pytest

from tfop.port import verdicts
from tfop.port.python import keras2, numpy1, python2, shapes, tensorflow1

TF = "import tensorflow as tf\n"


def check(upgrade, marked):
    """`marked` shows each edit as «old→new». A second run must change nothing."""
    old, new = (re.sub(r"«(.*?)→(.*?)»", x, marked, flags=re.S).encode() for x in (r"\1", r"\2"))
    assert upgrade(old).decode() == new.decode()
    assert upgrade(new) == new


@pytest.mark.parametrize(
    "marked",
    [
        "«print 'a', 1→print('a', 1)»\n",
        "if 1:\n«\t→        »x = 1\n        «print x→print(x)»\n",
        "for i in «xrange→range»(3): pass\nfor a in d.«iteritems→items»(): pass\n",
        "«print 1→print(1)»\ndef f(long): return long, «unicode→str»(1)\n",
        "«print 1→print(1)»\nif 1:\n«\t→        »x = '''\n\tkept'''\n",
        "from six.moves import xrange\nxrange(3)\nprint(1, 2)\nx = 1 / 2\n",
        "from __future__ import division\n«print 1 / 2→print(1 / 2)»\n",
    ],
)
def test_python_2(marked):
    check(python2.as_python3, marked)


def test_python_2_keeps_its_division_and_its_encoding():
    source = (
        "# coding: latin-1\nprint 'é'\nn = m = 7\nm /= 1 + 1\n"
        "class Point:\n  def __truediv__(self, by): return 'point'\n"
        "x = [(n + 2) / 2 / 2, n / 2.0, 7.0 * 1 / 2, m, Point() / 2, round(n)]\n"
    ).encode("latin-1")
    exec(new := python2.as_python3(source), found := {})
    assert found["x"] == [2, 3.5, 3.5, 3, "point", 7]
    assert python2.lines_that_change(source, new) == [len(new.splitlines())]


@pytest.mark.parametrize(
    "marked",
    [
        "import tensorflow«→.compat.v1» as tf\ntf.placeholder(tf.float32)\n",
        "import tensorflow«→.compat.v1» as tf\ntf.reduce_sum(x, keep_dims=True)\n",
        "import tensorflow«→.compat.v1» as tf\ntf.«mul→multiply»(a, b)\n",
        f"{TF}tf.reduce_sum(x, 1, True), tf.math.log(x), other.placeholder()\n",
        f"{TF}n = «x.shape[1].value→tf.compat.dimension_value(x.shape[1])» + a[1].value\n",
        f"{TF}from tensorflow.python.framework import ops\nisinstance(x, «ops→tf».Tensor)\n",
        "from tensorflow.«contrib.util import→python.framework import load_library as» loader\n",
    ],
)
def test_tensorflow_1(marked):
    check(tensorflow1.upgraded, marked)


def test_stray_old_name_does_not_make_a_new_library_old():
    stray, new = (f"{TF}{line}\n" for line in ("tf.function(tf.ceil)", "tf.GradientTape()"))
    assert tensorflow1.are_mostly_old([stray.encode(), TF.encode()])
    assert not tensorflow1.are_mostly_old([stray.encode(), new.encode(), TF.encode()])
    check(tensorflow1.upgraded, stray)


def test_module_among_old_ones_is_old_unless_it_shows_otherwise():
    for marked in ("import tensorflow«→.compat.v1» as tf\ntf.rare()\n", f"{TF}tf.function(f)\n"):
        check(lambda source: tensorflow1.upgraded(source, is_among_old=True), marked)


@pytest.mark.parametrize(
    "marked",
    [
        f"{TF}«→tf.compat.v1.disable_v2_behavior()\n»import mine\nmine.f().eval()\n",
        f"{TF}mine.f().numpy()\n",
    ],
)
def test_only_a_test_that_builds_graphs_leaves_eager_mode(marked):
    check(lambda source: tensorflow1.upgraded(source, is_test=True), marked)


@pytest.mark.parametrize(
    "marked",
    [
        f"{TF}«→import tf_keras\n»«tf.keras→tf_keras».layers, «tf→tf_keras».losses.mse\n",
        "«from tensorflow import keras→import tf_keras as keras»\n",
        "from «tensorflow.keras→tf_keras».layers import Dense\n",
        "from «keras→tf_keras.src».engine import base_layer\n",
        "import «keras→tf_keras».backend as K\nimport kerasify\nfrom . import keras\n",
        'find_spec("«tensorflow.keras→tf_keras».optimizers.legacy"), "keras"\n',
    ],
)
def test_keras_2(marked):
    check(keras2.upgraded, marked)


def test_shape_function_with_no_library_beside_it_goes():
    check(
        shapes.upgraded,
        "«@tf.RegisterShape('A')\n→»def f(op): pass\n«ops.RegisterShape('B')(f)→»\n",
    )


def test_numpy_1():
    ragged = "np.array([[1], [1, 2]]«→, dtype=object»), np.array([[1, a], [*b]])"
    check(numpy1.upgraded, f"import numpy as np\nnp.«Inf→inf», «np.int→int», {ragged}\n")


RULE = "=" * 70
ON_THE_GPU = f"{RULE}\nERROR: a\nNo OpKernel was registered for it. device='GPU'\n"
WRONG = f"{RULE}\nFAIL: b\nAssertionError: 1 != 2\n"
END = "Ran 3 tests in 1s\n\nFAILED (%s)"


@pytest.mark.parametrize(
    ("status", "output", "passed", "detail"),
    [
        (True, "..\n2 passed, 1 skipped, 3 warnings in 1.5s", True, "2 passed, 1 skipped"),
        (
            False,
            "___ b ___\nE  KeyError: 1\n1 failed, 2 passed in 1s",
            False,
            "2 passed, 1 failed: KeyError: 1",
        ),
        (False, ON_THE_GPU + END % "errors=1", True, "2 passed, 1 not run for want of a GPU"),
        (
            False,
            ON_THE_GPU + WRONG + END % "failures=1, errors=1",
            False,
            "1 passed, 1 failed, 1 not run for want of a GPU: AssertionError: 1 != 2",
        ),
        # A script that runs a suite itself may end with 0 whatever happens.
        (True, WRONG + END % "failures=1", False, "2 passed, 1 failed: AssertionError: 1 != 2"),
        (False, "error: It ended with signal 11.", False, "It ended with signal 11."),
    ],
)
def test_verdict_on_a_test(status, output, passed, detail):
    verdict = verdicts.of_test("test.py", status, output)
    assert (verdict.passed, verdict.detail) == (passed, detail)


def test_file_where_no_test_ran_is_not_called_ok():
    verdict = verdicts.of_test("test.py", True, "Ran 1 test in 1s\n\nOK (skipped=1)")
    assert verdicts.table([verdict]).split() == ["--", "test.py", "1", "skipped"]
