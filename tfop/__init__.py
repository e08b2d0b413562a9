"""The template's tooling, run as `python -m tfop`. It is in no op wheel."""
