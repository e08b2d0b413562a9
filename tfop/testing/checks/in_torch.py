"""Each op that a function calls, in PyTorch against eager TensorFlow."""

from __future__ import annotations

import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfop.testing import complex_as_real, sanitizers
from tfop.testing.builds import Build, builds_for
from tfop.testing.case import Case
from tfop.testing.checks.gradients import compare_gradients, own_gradients
from tfop.testing.checks.modes import SLACK_ELSEWHERE
from tfop.testing.finite_differences import output_weights
from tfop.testing.fork_server import SECONDS_TO_START, search_path
from tfop.testing.op_calls import PortableCall, portable_calls
from tfop.testing.report import Failure, Skip

_PROGRAM = Path(__file__).parents[1] / "torch_process.py"
# Run as a script, it would have this package's modules in front of the standard library's.
_START = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"
_MOST_CALLS_OF_AN_OP = 2


def _plain(value: Any) -> Any:
    """Returns an argument in a form that needs no TensorFlow."""
    if isinstance(value, tf.DType):
        return value.name
    if isinstance(value, tf.TensorShape):
        return value.as_list()
    return value.numpy() if tf.is_tensor(value) else value


class TorchCheck:
    """PyTorch has a process of its own, as its compiler may crash one that holds TensorFlow."""

    def __init__(self, builds: list[Build], timeout: float) -> None:
        self._builds, self._timeout = builds, timeout + SECONDS_TO_START
        self._process: subprocess.Popen[bytes] | None = None

    def _ask(self, request: dict[str, Any]) -> Any:
        if not self._process:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115  close() closes it.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, _PROGRAM, str(self._timeout)],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path())},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError):
            self._log.seek(0)
            last = "\n".join(self._log.read().decode(errors="replace").splitlines()[-12:])
            self.close()
            raise Failure(f"The process of PyTorch crashed or hung.\n{last}") from None

    def _compare(self, build: Build, call: PortableCall, whole: Case) -> None:
        op, inputs = call.definition.declared_name, [x for _, x in call.tensors()]
        case = Case(lambda *x: call.run_on(x), inputs, None, whole.tolerance)
        gradients, pairs = own_gradients(case), complex_as_real.as_pairs(inputs)
        arguments = call.with_inputs(*range(len(inputs)))
        answer = self._ask(
            {
                "module": build.functions.__name__,
                "op": op,
                "inputs": inputs,
                "arguments": tf.nest.map_structure(_plain, arguments),
                "differentiated": [] if gradients is None else case.roles.differentiated(pairs),
                "weights": output_weights(complex_as_real.as_pairs(case.outputs)),
            }
        )
        tolerance = replace(case.tolerance, slack=SLACK_ELSEWHERE)
        for how, found in answer.items():
            if isinstance(found, NotImplementedError | ImportError) and how == "in PyTorch":
                raise Skip(str(found))  # The op has a feature that PyTorch lacks, or that is old.
            if isinstance(found, Exception):
                raise Failure(f"{op} fails {how}. {found}")
            names = f"from {op} {how}", "in TensorFlow"
            tolerance.check(found[0], case.outputs, names)
            if gradients and found[1]:
                compare_gradients(case, found[1], gradients, names)

    def check(self, case: Case) -> str:
        builds = builds_for("torch", case, self._builds)
        if case.states or case.changes_a_variable:
            raise Skip(
                "It takes a state or changes a variable, which this check cannot carry over."
            )
        if not importlib.util.find_spec("torch"):
            raise Skip(
                'The op is built for PyTorch, but that is not installed. Add "torch" to the list '
                "dev under [dependency-groups] in pyproject.toml, and run `make setup`."
            )
        if sanitizer := sanitizers.owner_of_memory():
            raise Skip(f"PyTorch is not built for {sanitizer}.")
        case.skip_if_meant_to_vary()
        by_op: dict[tuple[Build, str], list[PortableCall]] = {}
        for call in portable_calls(case.run):
            for build in (each for each in builds if call.definition.name in each.ops):
                if not (call.definition.has_state or call.definition.variables):
                    by_op.setdefault((build, call.definition.declared_name), []).append(call)
        compared, reasons = [], []
        for (build, op), calls in by_op.items():
            try:
                for call in calls[:_MOST_CALLS_OF_AN_OP]:
                    self._compare(build, call, case)
                compared.append(op)
            except Skip as reason:
                reasons.append(str(reason))
        if not compared:
            raise Skip(reasons[0] if reasons else "It calls its ops only inside a graph.")
        return " ".join([f"It ran {', '.join(compared)}.", *reasons[:1]])

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._log.close()
            self._process = None
