#!/usr/bin/env bash
# Runs `python -m tfop` from any folder, with $PYTHON or else the first Python at hand.
set -euo pipefail
here="$(dirname "${BASH_SOURCE[0]}")"
for python in "${PYTHON:-}" "${PYTHON_BIN_PATH:-}" python3 python; do
  if command -v "$python" >/dev/null; then
    TFOP_PROJECT="$here/.." exec "$python" "$here/__main__.py" "$@"
  elif [[ -n "$python" && "$python" == "${PYTHON:-}" ]]; then
    echo "error: PYTHON is '$python', which is not a program. Set it to Python 3.10 or later." >&2
    exit 1
  fi
done
echo "error: no Python was found. Install Python 3.10 or later, or set PYTHON to its path." >&2
exit 1
