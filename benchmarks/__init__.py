"""`make bench`. Each figure is a ratio to a peer that is timed in the same run."""

from pathlib import Path

from tfop.project import Project

PROJECT = Project.around(Path(__file__).parent).with_sdk()
