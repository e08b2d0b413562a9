"""State that an op builds from a file or from bytes, with the ops of data/list_ops.cc."""

import gc
import mmap
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lists
import pytest
import tensorflow as tf
from lists import ops
from tensorflow.python.framework import op_def_registry


@pytest.fixture
def write_table(tmp_path):
    """It writes one file again at each call, and returns its path."""

    def write(content):
        (tmp_path / "table é").write_bytes(content)
        return str(tmp_path / "table é")

    return write


def first_byte(path):
    return bytes(ops.look_up(path, [0]).found.numpy().tolist())


def test_is_built_once_for_all_threads_and_nodes(write_table):
    path = write_table(b"ab")
    calls = [lambda: ops.look_up(path, [1]), lambda: ops.look_up_in([1], path)]
    calls += [tf.function(call, autograph=False) for call in calls]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda call: call(), calls * 20))
    assert {int(each.found[0]) for each in results} == {ord("b")}
    assert len({int(each.counts[0]) for each in results}) == 1


def test_bytes_are_told_apart_by_content():
    numbers = [int(ops.look_up(b"x" * 99 + e, [99], False).counts[0]) for e in (b"a", b"b", b"a")]
    assert numbers == [numbers[0], numbers[0] + 1, numbers[0]]


def test_changed_file_is_read_again_and_a_removed_one_is_kept(write_table):
    assert first_byte(write_table(b"a")) == b"a"
    path = write_table(b"bb")
    assert first_byte(path) == b"b"
    os.remove(path)
    assert first_byte(path) == b"b"


def test_graph_neither_folds_nor_merges_a_call(write_table):
    path = write_table(b"a")
    for call in (lambda: ops.look_up(path, [0]), lambda: ops.look_up_in([0], path)):

        def around_a_write(call=call):
            before = call().found
            tf.io.write_file(path, "z")
            return tf.concat([before, call().found], 0)

        function = tf.function(around_a_write, autograph=False)
        for content in b"bc":
            write_table(bytes([content]))
            assert function().numpy().tolist() == [content, ord("z")]


def test_only_an_op_that_could_name_a_file_is_stateful():
    names = ("LookUp", "LookUpIn", "Spread", "Echo")
    assert [op for op in names if op_def_registry.get(op).is_stateful] == ["LookUp", "LookUpIn"]


def test_change_that_leaves_the_size_and_the_times_is_seen(write_table):
    # Only the first write through a mapping gives the file a new time.
    with open(path := write_table(b"a"), "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        for content in b"bcb":
            mapped[0] = content
            assert first_byte(path) == bytes([content])
    time.sleep(2.2)  # After that long, the op trusts the file's stamp.
    assert first_byte(path) == b"b"
    before = os.stat(path)
    os.utime(write_table(b"d"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert first_byte(path) == b"d"


def test_old_states_are_freed(write_table):
    gc.collect()  # The functions of earlier tests hold states too.
    alive = [int(ops.look_up(b"%d" % n, [0], False).counts[1]) for n in range(60)]
    assert alive[-1] == alive[20]
    path = write_table(b"a")
    function = tf.function(lambda at: ops.look_up(path, at).counts[1])
    with_function = int(function(tf.constant([0])))
    del function
    gc.collect()
    assert ops.look_up(b"59", [0], False).counts[1] == with_function - 1


def test_failures_name_the_cause_and_do_not_last(write_table, tmp_path):
    failures = [
        (f"{tmp_path}/absent", tf.errors.NotFoundError, "absent': No such file"),
        (str(tmp_path), tf.errors.FailedPreconditionError, "is a folder"),
        ("ram://table", tf.errors.NotFoundError, "only local files"),
        ("a\0b", tf.errors.InvalidArgumentError, "zero byte"),
        (write_table(b"bad"), tf.errors.InvalidArgumentError, "The table is bad"),
    ]
    if os.name != "nt":
        failures.append(("/dev/zero", tf.errors.FailedPreconditionError, "or a device"))
    for path, kind, message in failures:
        with pytest.raises(kind, match=message):
            first_byte(path)
    assert first_byte(write_table(b"good")) == b"g"


def test_travels_with_a_saved_model(write_table, tmp_path):
    model, path = tf.Module(), write_table(b"ab")
    model.table = tf.saved_model.Asset(path)
    model.look_up = tf.function(
        lambda at: ops.look_up(model.table, at).found, [tf.TensorSpec([None], tf.int32)]
    )
    tf.saved_model.save(model, saved := f"{tmp_path}/saved")
    os.remove(path)
    # This process would remember a file that is only removed.
    load = "import sys, lists, tensorflow as tf\n"
    load += "print(tf.saved_model.load(sys.argv[1]).look_up([1, 0]).numpy())"
    command = [sys.executable, "-c", load, shutil.move(saved, f"{saved} and moved")]
    site = Path(lists.__file__).parents[1]
    assert subprocess.check_output(command, cwd=site, text=True) == "[98 97]\n"
