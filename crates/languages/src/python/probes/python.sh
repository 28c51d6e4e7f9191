#!/bin/sh
# Puts the Python probe back where a wrapper has set a PYTHONPATH of its own.
# shellcheck source=crates/languages/src/run/shim.sh
. "${0%/bin/*}/shim.sh"

case ${PYTHONPATH-} in
  "$work/python" | "$work/python:"*) ;;
  *) export PYTHONPATH="$work/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$real" "$@"
