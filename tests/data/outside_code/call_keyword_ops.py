"""Calls native ops whose names are keywords of Python."""

import tensorflow as tf
from skipped.python.ops._op_loader import load_ops as load_skipped
from unknown.python.ops._op_loader import load_ops as load_unknown

skipped, unknown = load_skipped("skipped"), load_unknown("unknown")
assert load_skipped("skipped") is skipped and load_unknown("unknown") is unknown
for ops, functions in (
    (skipped, {"Pass": "pass_", "IF": "if_", "Exec": "exec_", "Len": "len", "Match": "match"}),
    (skipped, {"Acme>Pass": "acme_pass"}),
    (unknown, {"Await": "await_", "Wait": "wait"}),
):
    for op, name in functions.items():
        function = getattr(ops, name)
        assert function([2.0]).numpy().tolist() == [2.0]
        graph = tf.function(function).get_concrete_function(tf.constant([2.0])).graph
        assert op in [node.type for node in graph.get_operations()]
node = tf.function(lambda: unknown.wait(1.0, async_=True)).get_concrete_function().graph
assert node.get_operation_by_name("Wait").get_attr("async") is True
try:
    getattr(skipped, "pass")
except AttributeError as error:
    print(error)
