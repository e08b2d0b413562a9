"""A SavedModel, loaded in a process that has never called the op."""

from __future__ import annotations

import pickle
import tempfile
from functools import partial

import tensorflow as tf

from tfop.testing.case import Case, to_arrays
from tfop.testing.checks.gradients import compare_gradients, gradients_of, own_gradients
from tfop.testing.compare import Array
from tfop.testing.input_roles import Roles
from tfop.testing.report import Failure
from tfop.testing.worker import Died, LazyWorker, Worker


class _Loader:
    def run(
        self, folder: str, inputs: list[Array], roles: Roles, with_gradients: bool
    ) -> tuple[list[Array], list[Array]] | str:
        try:
            with tf.device("CPU"):
                model = tf.saved_model.load(folder)
                outputs = to_arrays(model.call(*roles.arguments(inputs)))
                if not with_gradients:
                    return outputs, []
                return outputs, gradients_of(model.call, inputs, outputs, roles)
        except Exception as error:
            return f"{type(error).__name__}: {error}"


class SavedModelCheck:
    def __init__(self, timeout: float) -> None:
        self.worker = LazyWorker(partial(Worker, pickle.dumps(_Loader())), timeout)

    def check(self, case: Case) -> None:
        model = tf.Module()
        model.call = case.traced()
        model.captured = list(model.call.variables)
        gradients = own_gradients(case)
        with_gradients = gradients is not None
        with tempfile.TemporaryDirectory() as folder:
            tf.saved_model.save(model, folder)
            try:
                answer = self.worker.call("run", folder, case.inputs, case.roles, with_gradients)
            except Died as error:
                answer = str(error)
        advice = "A SavedModel holds only the graph, and nothing that Python or a kernel set up."
        if isinstance(answer, str):
            raise Failure(f"In a new process: {answer}\n{advice}")
        names = ("from the SavedModel in a new process", "here")
        case.tolerance.check(answer[0], case.outputs, names, advice)
        compare_gradients(case, answer[1], gradients or [], names)
