"""`bundle`."""

from __future__ import annotations

import shlex
from contextlib import closing
from pathlib import Path

from tfop.base.errors import UserError
from tfop.bundle import folder as bundle
from tfop.bundle.libraries import libraries_of
from tfop.doctor import graphs
from tfop.doctor.examination import python_for
from tfop.doctor.installed import Installed
from tfop.doctor.report import Refusal
from tfop.doctor.target_python import TargetPython
from tfop.project import Project


def run(
    project: Project, model: Path, folder: Path, libraries: list[Path], python: str | None
) -> None:
    if not (graph := model.is_dir() and graphs.graph_file(model)):
        raise UserError(
            f"{model} is no SavedModel. Name the folder that holds saved_model.pb, as "
            "tf.saved_model.save and Keras's export write it."
        )
    bundle.check_is_free(folder, model)
    try:
        with closing(TargetPython(python_for(project, model, python))) as target:
            ops = graphs.nodes_of(graph, target).keys() - target.tensorflow.built_in_ops
            built_here = [project.root] if project.exists else []
            found = libraries_of(ops, Installed([*built_here, *target.search_path]), libraries)
        bundle.write(model, found, folder)
    except Refusal as refusal:
        raise UserError(f"{refusal.problem.message} {refusal.problem.fix}") from None
    print(*(f"Copied {each}" for each in found), f"Wrote {folder}. To serve it, run:", sep="\n")
    print(f"  docker build -t model {shlex.quote(str(folder))}")
    print("  docker run --rm -p 8501:8501 model")
