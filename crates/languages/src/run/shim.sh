# shellcheck shell=sh
# Sourced by each program that stands on PATH in front of a real one. Leaves the real one in $real.

# Takes $3, and the separator $2 that goes with it, out of the list $1. The rest is left in $rest.
without() {
  rest=$1$2
  while :; do
    case $rest in
      *"$3$2"*) rest=${rest%%"$3$2"*}${rest#*"$3$2"} ;;
      *) break ;;
    esac
  done
  rest=${rest%"$2"}
}

# Takes the probes out of the environment, so that whatever the tests start runs as it always does.
disarm() {
  # shellcheck source=/dev/null
  . "$work/disarm.sh"
  unset PROOFRUN_PROBE PROOFRUN_SHIM
}

work=${0%/bin/*}
program=${0##*/}
without "$PATH" : "$work/bin"
# A version manager that falls back on PATH would otherwise find this shim again, for ever.
if [ "${PROOFRUN_SHIM-}" = "$$ $program" ]; then
  PATH=$rest
fi
export PROOFRUN_SHIM="$$ $program"
armed_path=$PATH
PATH=$rest
real=$(command -v "$program") || {
  echo "$program: command not found" >&2
  exit 127
}
PATH=$armed_path
[ -n "${PROOFRUN_PROBE-}" ] || exec "$real" "$@"
