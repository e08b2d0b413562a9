"""Runs the session in the first argument, and the examples in the two ops' docstrings."""

import doctest
import sys

from tensorflow_time_two.python.ops import time_two_ops
from tensorflow_zero_out.python.ops import zero_out_ops

session = doctest.DocTestParser().get_doctest(sys.argv[1], {}, "README", None, 0)
results = [doctest.DocTestRunner().run(session)]
results += [doctest.testmod(module) for module in (time_two_ops, zero_out_ops)]
sys.exit(any(result.failed or not result.attempted for result in results))
