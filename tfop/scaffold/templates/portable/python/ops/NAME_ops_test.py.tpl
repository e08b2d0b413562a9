"""docs/how-to/testing.md says what check_op checks."""

import numpy as np
import tensorflow as tf

${imports}


class OpTest(tf.test.TestCase):
    def test_squares(self):
        self.assertAllEqual(${name}([1.5, -2.0]), [2.25, 4.0])

    def test_passes_the_checks(self):
        values = np.random.default_rng(0).uniform(-9, 9, (3, 5))
        dtypes = (tf.float32, tf.float64, tf.float16, tf.bfloat16)
        report = check_op(
            ${name},
            samples=[(values.astype(dtype.as_numpy_dtype),) for dtype in dtypes],
            reference=np.square,
            require=["gradient"],
        )
        print(report)


if __name__ == "__main__":
    tf.test.main()
