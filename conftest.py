"""Lets `pytest` run the ops' own tests. An installed tfop registers this plugin itself."""

pytest_plugins = ["tfop.pytest_plugin"]
