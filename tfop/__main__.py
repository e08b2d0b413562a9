import importlib.util
import os
import sys

_ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_LAUNCHER = os.path.join(_ROOT, "tf/tfop.sh")

if not __package__:  # tf/tfop.sh starts this file by its path.
    sys.path.insert(0, _ROOT)
else:
    from tfop.environments import tools

    # In a clone, any Python may start the tool. The launcher has one with the tool's packages.
    if os.path.isfile(_LAUNCHER) and not tools.are_installed():
        if sys.argv[1:2] == ["doctor"] and importlib.util.find_spec("tensorflow"):
            os.environ.setdefault("PYTHON_BIN_PATH", sys.executable)
        os.environ.setdefault("PYTHON", sys.executable)
        os.execvp("sh", ["sh", _LAUNCHER, *sys.argv[1:]])

from tfop.cli import main  # noqa: E402

sys.exit(main())
