#!/bin/sh
# Has CTest write its report with each test's whole output, and start each test through ctest-test.sh.
# shellcheck source=crates/languages/src/run/shim.sh
. "${0%/bin/*}/shim.sh"

case " $* " in
  *" -N "* | *" --show-only"* | *" --version "* | *" --help"* | *" --list-presets "* | *" --print-labels "* | \
    *" -S "* | *" --build-and-test "*) exec "$real" "$@" ;;
esac
disarm
out=$(mktemp -d "$work/out/ctest.XXXXXXXX") || exit

# The report shows only a test's last try, so there are no retries.
previous=''
for argument; do
  shift
  case $previous:$argument in
    *:--stop-on-failure | *:--repeat | --repeat:*) ;;
    *) set -- "$@" "$argument" ;;
  esac
  previous=$argument
done
[ ! -e "$work/fail-fast" ] || set -- "$@" --stop-on-failure

# A preset may name the build folder, so CTest is asked for it. The added line does nothing in any other run.
list=$("$real" "$@" -N 2>/dev/null | sed -n 's/^Test project //p')/CTestTestfile.cmake
if [ -f "$list" ] && ! grep -q PROOFRUN_CTEST "$list"; then
  # shellcheck disable=SC2016
  hook='if(DEFINED ENV{PROOFRUN_CTEST})\n  include("$ENV{PROOFRUN_CTEST}/../../ctest.cmake")\nendif()\n'
  { printf %b "$hook" && cat "$list"; } >"$out/list" && cat "$out/list" >"$list"
fi

PROOFRUN_CTEST=$out "$real" "$@" --output-junit "$out/report.xml" \
  --test-output-size-passed 20000000 --test-output-size-failed 20000000
status=$?
echo "$status" >"$out/status"
exit "$status"
