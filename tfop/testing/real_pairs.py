from tfop.testing.complex_as_real import *  # noqa: F403
