"""The WordPiece op against the package tokenizers, on the same texts with the same threads."""

from __future__ import annotations

import random
import sys
from importlib import metadata

import tensorflow as tf

from benchmarks import PROJECT
from benchmarks.wordpiece_peer import peer, peer_ids, texts_by_language, vocabulary
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.build.building import build_in_place
from tfop.project.settings import Settings
from tfop.testing.timing import compare

THREADS = (1, 2)
MESSAGES_A_PARAGRAPH, PARAGRAPHS = 20, 1000


def report(case: str, texts: list[str], lowercase: bool) -> None:
    from examples.wordpiece import WordPiece

    path = vocabulary(lowercase)
    ours, theirs = WordPiece(path, lowercase), peer(path, lowercase)
    # Each side gets its own kind of input and keeps its own kind of output.
    tensor = tf.constant(texts)
    assert ours(tensor).to_list() == peer_ids(theirs, texts), f"The ids differ for {case}."
    result = compare(
        lambda: ours(tensor),
        lambda: theirs.encode_batch(texts, add_special_tokens=False),
        rounds=31,
    )
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    label = f"{case}, {'uncased' if lowercase else 'cased'}"
    speeds = f"{megabytes / result.ours:>6.0f} MB/s{megabytes / result.peer:>7.0f} MB/s"
    print(f"{label:<42}{speeds}  {result.ratio:.2f}")


def measure(threads: int) -> None:
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    languages = texts_by_language()
    import tokenizers

    tokenizers.set_max_threads(threads)
    print(f"\nWordPiece against tokenizers {metadata.version('tokenizers')}; threads: {threads}")
    print(f"{'texts':<42}{'ours':>11}{'tokenizers':>12}  ratio of times")
    messages = [text for texts in languages.values() for text in texts]
    choose = random.Random(0).choices

    def paragraph(language: str) -> str:
        return " ".join(choose(languages[language], k=MESSAGES_A_PARAGRAPH))

    english = [paragraph("en") for _ in range(PARAGRAPHS)]
    mixed = list(map(paragraph, choose(list(languages), k=PARAGRAPHS)))
    report("English paragraphs", english, True)
    for lowercase in (True, False):
        report("Paragraphs in all languages", mixed, lowercase)
    report("Short messages in all languages", messages, False)
    report("32 English paragraphs", english[:32], True)


def main() -> None:
    if sys.argv[1:]:
        return measure(int(sys.argv[1]))
    build_in_place(PROJECT, "wordpiece", Settings(sys.executable))
    for threads in THREADS:  # TensorFlow fixes its threads once for a process.
        command = [sys.executable, "-m", "benchmarks.wordpiece", str(threads)]
        run(command, "The benchmark of WordPiece failed.", cwd=PROJECT.root)


if __name__ == "__main__":
    sys.exit(exit_status(main))
