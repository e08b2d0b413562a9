from tfop.testing.finite_differences import *  # noqa: F403
