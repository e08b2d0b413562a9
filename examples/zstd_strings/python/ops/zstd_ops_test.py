"""Holds the ops against the package zstandard, which test-dependencies lists."""

import random

import tensorflow as tf
import zstandard

from zstd_strings import compress, decompress, log_dictionary

LINE = b'{"time": "2026-03-05T10:11:12Z", "level": "info", "message": "request completed"}'
TEXTS = [b"", b"\0\xff" * 5000, LINE]


class ZstdTest(tf.test.TestCase):
    def test_another_implementation_reads_the_frames(self):
        frames = compress(TEXTS, level=9).numpy()
        self.assertEqual(list(map(zstandard.decompress, frames)), TEXTS)

    def test_reads_the_frames_of_another_implementation(self):
        frames = [list(map(zstandard.compress, TEXTS))]
        self.assertAllEqual(tf.function(decompress)(tf.constant(frames)), [TEXTS])

    def test_the_dictionary_shortens_a_line(self):
        frame = compress(LINE, dictionary=log_dictionary()).numpy()
        self.assertLess(len(frame), len(compress(LINE).numpy()) * 0.6)
        theirs = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(log_dictionary()))
        self.assertEqual(theirs.decompress(frame), LINE)
        self.assertAllEqual(decompress(frame, log_dictionary()), LINE)

    def test_a_large_dictionary_is_not_indexed_for_each_string(self):
        dictionary = random.Random(0).randbytes(1 << 20)
        lines = [dictionary[i : i + 50] for i in range(0, 1 << 20, 5)]  # Else it takes minutes.
        frames = compress(lines, level=9, dictionary=dictionary)
        self.assertLess(tf.reduce_mean(tf.strings.length(frames)), 40)
        self.assertAllEqual(decompress(frames, dictionary), lines)

    def test_bad_frames_are_refused(self):
        frame = zstandard.compress(LINE)
        large = zstandard.compress(bytes(1 << 24))
        for message, call in {
            "element 1 is not a Zstandard frame": lambda: decompress([frame, b"plain text"]),
            "Zstandard reports": lambda: decompress(frame[:-5]),
            "too short for the 16777216 bytes": lambda: decompress(large[:20]),
            "more than max_size": lambda: decompress(frame, max_size=10),
            "level must be from 1": lambda: compress(LINE, level=99),
        }.items():
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, message):
                call()


if __name__ == "__main__":
    tf.test.main()
