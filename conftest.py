# Lets `pytest` run the ops' own tests. An installed tfop registers this plugin itself.
pytest_plugins = ["tfop.pytest_plugin"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the long tests too")
    parser.addoption("--group", help="run one group of the long tests alone")
