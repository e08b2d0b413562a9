"""Points a module that was written for Keras 2 at tf-keras, since tf.keras is Keras 3."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfop.port.python.edits import Edit, edited, names_of_module, replacing, with_statement
from tfop.project.build_edits import span

KNOWS_KERAS_3 = re.compile(rb"\bkeras(\.| import )(ops|random)\b")
_KERAS = re.compile(r"(?:tensorflow\.(?:compat\.v\d\.)?)?keras\b(.*)")
# Keras 2 let a module import its inner files, which tf-keras keeps in src.
_INNER = re.compile(r"\.(engine|(layers|utils|saving|metrics)\.(?!experimental|legacy$)\w+).*")
_ALIASES = ("initializers", "losses", "metrics", "optimizers")


def _module(name: str) -> str | None:
    if not (match := _KERAS.fullmatch(name)):
        return None
    if match[1] == ".engine.topology":
        return "tf_keras.layers"
    return f"tf_keras{'.src' if _INNER.fullmatch(match[1]) else ''}{match[1]}"


def _imports(source: bytes, tree: ast.Module) -> Iterator[Edit]:
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom("tensorflow", names) if keras := [
                x for x in names if x.name == "keras"
            ]:
                others = [each for each in names if each not in keras]
                before = (
                    f"{ast.unparse(ast.ImportFrom('tensorflow', others, 0))}; " if others else ""
                )
                yield replacing(
                    source, node, f"{before}import tf_keras as {keras[0].asname or 'keras'}"
                )
            case ast.ImportFrom(str(old), _, 0) if new := _module(old):
                start = source.index(old.encode(), span(source, node).start)
                yield slice(start, start + len(old)), new
            case ast.Import(names):
                for alias in names:
                    if new := _module(alias.name):
                        plain = f"{new}, tf_keras as keras" if "." in new else "tf_keras as keras"
                        yield (
                            span(source, alias),
                            f"{new} as {alias.asname}" if alias.asname else plain,
                        )
            case ast.Call(function, [ast.Constant(str(old)) as name, *_]) if ast.unparse(
                function
            ).endswith(("find_spec", "import_module")):
                if new := _module(old):
                    yield replacing(source, name, f'"{new}"')


def _attributes(source: bytes, tree: ast.Module) -> Iterator[Edit]:
    new = names_of_module(tree, "tensorflow", "tensorflow.compat.v2")
    owners = new | names_of_module(tree, "tensorflow.compat.v1")
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name(owner), "keras") if owner in owners:
                yield replacing(source, node, "tf_keras")
            case ast.Attribute(ast.Name(owner), name) if owner in new and name in _ALIASES:
                yield replacing(source, node, f"tf_keras.{name}")


def upgraded(source: bytes) -> bytes:
    tree = ast.parse(source)
    attributes = list(_attributes(source, tree))
    source = edited(source, [*_imports(source, tree), *attributes])
    if not attributes:
        return source
    body = ast.parse(source).body
    beside = (each for each in body if ast.unparse(each).startswith("import tensorflow"))
    return with_statement(source, "import tf_keras", after=next(beside, None))
