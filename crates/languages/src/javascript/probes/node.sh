#!/bin/sh
# Puts the Node probe back where a wrapper has set NODE_OPTIONS of its own.
# shellcheck source=crates/languages/src/run/shim.sh
. "${0%/bin/*}/shim.sh"

case ${NODE_OPTIONS-} in
  *"$work/node/"*) ;;
  *) export NODE_OPTIONS="--require \"$work/node/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
exec "$real" "$@"
