#!/bin/sh
# Stands in for a compiler, or a program that moves files. It records the call, and builds nothing.

printf '%s\0' "$#" "$PWD" "${0##*/}" "$@" >>"$TFOP_CALLS"
before=
for word; do
  case $before:$word in
    *:--version | *:-V) echo "${0##*/} 12.9.0, release 12.9, V12.9.0" ;;
    *:-dumpversion) echo 12.9.0 ;;
    # A later step may look for the output.
    -o:"$HOME"/* | -o:[!/]*) [ -e "$word" ] || touch "$word" 2>/dev/null ;;
  esac
  before=$word
done
exit 0
