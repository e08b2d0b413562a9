#!/bin/sh
# Runs the tfop that pyproject.toml pins, and first installs it in .tfop/tool if need be.
set -eu
root=$(CDPATH='' cd -P "$(dirname "$0")/.." && pwd)
root=${root%/.tfop/sdk} # Bazel starts the SDK's copy of this script.
fail() { echo "error: $1" >&2; exit 1; }

if [ -f "$root/tool/hatch_build.py" ]; then
  # tfop's repository is pinned to its own tool/, and runs the sources as they are now.
  pin=$(cd "$root/tfop/environments" && cat tools.py known_good.ini | cksum)
  requirement="$root/tool[known-good]"
  set -- "$root/tfop/__main__.py" "$@"
else
  pin=$(grep -v '^\s*#' "$root/pyproject.toml" | grep -o "[\"']tfop *@[^\"']*" | cut -c2- | head -n 1)
  [ -n "$pin" ] || fail 'pyproject.toml has no "tfop @ URL" in requires. Run tfop upgrade.'
  requirement="tfop[known-good]${pin#tfop}"
  set -- -m tfop "$@"
fi
mkdir -p "$root/.tfop"
tool=$(readlink -f "$root/.tfop/tool")
(
  flock 9
  [ -x "$tool/bin/python" ] && [ "$pin" = "$(cat "$tool/pin" 2>/dev/null)" ] && exit
  echo "Installing tfop in .tfop/tool" >&2
  export LC_ALL=C.UTF-8 # In an ASCII locale, venv and pip fail on a path that is not ASCII.
  python=${PYTHON:-python3}
  { "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' && "$python" -m venv --clear "$tool"; } ||
    fail "Python 3.10 or later, with venv, is needed, and $python is not that. Set PYTHON to one."
  "$tool/bin/python" -I -m pip install --quiet --disable-pip-version-check "$requirement" >&2 ||
    fail "The pinned tool does not install. To pin another, run: tfop upgrade --tool SPEC"
  printf %s "$pin" >"$tool/pin"
) 9>"$tool.lock"
TFOP_PROJECT=$root exec "$tool/bin/python" -I "$@"
