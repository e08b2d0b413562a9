import numpy as np
import tensorflow as tf
from rms_norm import rms_norm, rms_norm_grad

from tfop.testing import check_op

RNG = np.random.default_rng(0)


def reference(x, weight, epsilon=1e-6):
    x, weight = x.astype(np.float64), weight.astype(np.float64)
    return x * weight / np.sqrt((x * x).sum(-1, keepdims=True) / max(x.shape[-1], 1) + epsilon)


def sample(shape, dtype):
    return RNG.normal(size=shape).astype(dtype), RNG.uniform(0.5, 2, shape[-1]).astype(dtype)


class RmsNormTest(tf.test.TestCase):
    def test_passes_the_checks(self):
        samples = [(*sample((4, 2, 19), np.float32), 0.25)]
        samples += [sample((3, 40), x.as_numpy_dtype) for x in (tf.float16, tf.bfloat16)]
        print(check_op(rms_norm, samples, reference, require=["gradient", "claims"]))

    def test_gradient_sums_over_many_blocks_of_rows(self):
        x, weight = sample((5000, 5), np.float32)
        expected = (x * reference(x, np.ones(5))).sum(0)
        self.assertAllClose(rms_norm_grad(x, x, weight).d_weight, expected, rtol=1e-5)

    def test_refuses_a_weight_of_another_width(self):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "as long as the last axis"):
            rms_norm(np.ones((2, 3), np.float32), np.ones(2, np.float32))


if __name__ == "__main__":
    tf.test.main()
