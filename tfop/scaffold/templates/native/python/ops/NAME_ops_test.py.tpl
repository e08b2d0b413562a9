"""docs/how-to/testing.md says what check_op checks."""

import numpy as np
import tensorflow as tf

${imports}


class OpTest(tf.test.TestCase):
    def test_squares(self):
        self.assertAllEqual(${name}([1.5, -2.0]), [2.25, 4.0])

    def test_passes_the_checks(self):
        values = np.random.default_rng(0).uniform(-9, 9, (3, 5))
        dtypes = (np.float32, np.float64, np.int32, np.int64)
        report = check_op(
            ${name},
            samples=[(values.astype(dtype),) for dtype in dtypes],
            reference=np.square,
            require=["gradient", "second_gradient"],
        )
        print(report)


if __name__ == "__main__":
    tf.test.main()
