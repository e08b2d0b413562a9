import os
import sys

if not __package__:  # run.sh starts this file by its path.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

from tfop.cli import main

sys.exit(main())
