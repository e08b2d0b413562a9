"""Applies each upgrade to the modules that ship, and to their tests."""

from __future__ import annotations

import ast
import os
import warnings
from pathlib import Path

from tfop.port.cpp import Note
from tfop.port.python import keras2, numpy1, python2, shapes, tensorflow1
from tfop.port.python.loads import Load, with_paths
from tfop.port.survey import Survey
from tfop.project.checked_loads import with_checked_loads

_PYTHON_2 = "This rounds, compares, divides or encodes otherwise in Python 3. Check it."
_DROPOUT = (
    "The second argument was the share to keep in TensorFlow 1, and is the share to drop in 2. The "
    "module may be for either, so write keep_prob= or rate=."
)
_CONTRIB = "tf.contrib is gone, and no tool can replace it. Rewrite this, if the ops need it."


def _is_for_keras_2(survey: Survey, files: set[Path]) -> bool:
    """Only the first port decides, so that an author can go on to Keras 3."""
    texts = list(map(survey.modules.text, files))
    return not any(keras2.KNOWS_KERAS_3.search(x) or b"_checked_library(" in x for x in texts)


def _path_for(survey: Survey, load: Load) -> str:
    """A shipped module must find its library in the wheel, and any other in the project."""
    library, module = survey.new_paths[load], load.module
    if module in survey.shipped:
        library, module = map(survey.shipping.place_of, (library, module))
    return os.path.relpath(library, module.parent)


def upgrade(survey: Survey) -> list[Note]:
    changes, modules, notes = survey.library.changes, survey.modules, []
    files = survey.shipped | survey.needed_by_tests | {each.module for each in survey.new_paths}
    is_for_keras_2, needed = _is_for_keras_2(survey, files), modules.closure(survey.loaders)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Old strings are full of unknown escapes.
        sources = {each: modules.as_python3(each) for each in sorted(filter(changes.exists, files))}
        readable = list(filter(None, sources.values()))
        has_old = any(tensorflow1.uses_the_old_api(ast.parse(each)) for each in readable)
        is_old = tensorflow1.are_mostly_old(readable)
        for module, source in sources.items():
            if source is None:
                continue
            paths = {x: _path_for(survey, x) for x in survey.new_paths if x.module == module}
            source = with_paths(source, paths)
            source = survey.shipping.with_full_imports(module, source, survey.shipped)
            is_in_doubt = has_old and tensorflow1.has_doubtful_dropout(source)
            source = tensorflow1.upgraded(
                source, is_test=module in survey.tests, is_among_old=is_old
            )
            source = shapes.upgraded(source)
            source = keras2.upgraded(source) if is_for_keras_2 else source
            source = with_checked_loads(numpy1.upgraded(source))
            if source != modules.text(module).removeprefix(b"\xef\xbb\xbf"):
                changes.write(module, source)
            changed = python2.lines_that_change(modules.text(module), source)
            notes += [Note(module, line, _PYTHON_2) for line in changed]
            if is_in_doubt:
                lines = enumerate(source.splitlines(), 1)
                notes += [Note(module, n, _DROPOUT) for n, text in lines if b"nn.dropout(" in text]
            if module in needed or module in survey.tests:
                notes += [Note(module, x, _CONTRIB) for x in tensorflow1.lines_with_contrib(source)]
    return notes
