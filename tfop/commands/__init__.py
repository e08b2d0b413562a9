"""One module for each command. Its `run` takes the project, and the options of arguments.py."""
