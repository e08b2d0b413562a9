"""Puts questions to host.py, each in a new process."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfop.base.process import QUIET_TENSORFLOW
from tfop.doctor.installed import Installed
from tfop.doctor.report import Refusal
from tfop.project.runtime import TENSORFLOW_LOADER

_SCRIPT = Path(__file__).with_name("host.py")
_SECONDS = 90
_FAULT_IN_LOADING = (
    "Code that runs as the library loads is at fault, or the library was built for another "
    "TensorFlow. Rebuild it against this one, and check its static initialisers."
)


@dataclass(frozen=True)
class Host:
    python: str
    imports: list[str]

    def installed(self, *more: Path) -> Installed:
        """As in host.py, what --import names may lie in the working folder."""
        return Installed.for_python(self.python, *[Path.cwd()] * bool(self.imports), *more)

    def ask(self, question: str, **arguments: object) -> dict[str, Any]:
        request = {"question": question, "imports": self.imports, "arguments": arguments}
        request["tensorflow_loader"] = str(TENSORFLOW_LOADER)
        with tempfile.TemporaryDirectory() as scratch:
            asked, answered, log = (Path(scratch, name) for name in ("question", "answer", "log"))
            asked.write_text(json.dumps(request, default=str))
            ending = self._run([str(asked), str(answered)], log)
            if not answered.exists():
                tail = log.read_bytes()[-2000:].decode(errors="replace").splitlines()[-6:]
                if question == "load":
                    message = "\n".join([f"Loading it {ending}.", *tail])
                    raise Refusal("crash", message, _FAULT_IN_LOADING)
                if question == "hdf5":
                    return {"error": f"reading it {ending}"}
                message = "\n".join([f"Asking {self.python} about TensorFlow {ending}.", *tail])
                raise Refusal("toolchain", message, "Reinstall TensorFlow, or pass --python.")
            answer: dict[str, Any] = json.loads(answered.read_text())
        if diagnosis := answer.get("diagnosis"):
            finding, _, advice = diagnosis.partition("\n")
            raise Refusal("toolchain", finding, advice)
        if module := answer.get("cannot_import"):
            message = f"{self.python} cannot import {module} ({answer['error']})."
            raise Refusal("toolchain", message, "Install it there, or pass --python.")
        return answer

    def _run(self, arguments: list[str], log: Path) -> str:
        """Says how it ended."""
        with log.open("wb") as output:
            try:
                status = subprocess.run(
                    [self.python, _SCRIPT, *arguments],
                    env=os.environ | QUIET_TENSORFLOW,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=_SECONDS,
                ).returncode
            except subprocess.TimeoutExpired:
                return f"did not end in {_SECONDS} s"
        return f"crashed ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})"
