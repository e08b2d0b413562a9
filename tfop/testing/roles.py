from tfop.testing.input_roles import *  # noqa: F403
