#!/bin/sh
# Runs one package's tests for `go test -exec`. A panic ends the binary, so it is started again for the tests that are left.
out=$1 work=${0%/*}
shift
here=$(pwd -P)
[ ! -s "$work/go-packages" ] || grep -qxF "$here" "$work/go-packages" || exit 0
run=$(mktemp -d "$out/package.XXXXXXXX") || exit
echo "$here" >"$run/cwd"

mark=$(printf '\026') unmark='' modern='' own_skip=''
for argument; do
  case $argument in
    -test.skip=*) own_skip="${argument#*=}|" ;;
    # Go 1.20 brought both -test.skip and the marks that tell its own lines from a test's.
    *.test) ! LC_ALL=C grep -qsF 'do not list or run tests matching' "$argument" || modern=yes ;;
  esac
done
read -r names <"$work/go-names"
read -r left_out <"$work/go-left-out"
case " $* " in
  *" -test.run="*) ;;
  *) [ -z "$names" ] || set -- "$@" "-test.run=^($names)\$" ;;
esac
case " $* :$modern" in
  *" -test.v=test2json "*) ;;
  *:yes) unmark=$mark && set -- "$@" -test.v=test2json ;;
  *) set -- "$@" -test.v=true ;;
esac

[ ! -e "$work/fail-fast" ] || set -- "$@" -test.failfast

attempt=100 over=${modern:+${left_out:+|$left_out}} first=''
while :; do
  text=$run/text.$attempt
  # Not a pipe, which a process that a test leaves behind would hold open.
  "$@" ${over:+"-test.skip=$own_skip^(${over#|})\$"} >"$text" 2>&1
  status=$?
  first=${first:-$status}
  LC_ALL=C tr -d "$unmark" <"$text"
  if [ "$status" = 0 ] || [ -z "$modern" ] || [ "$attempt" = 150 ] || [ -e "$work/fail-fast" ] ||
    LC_ALL=C grep -aqE "$mark(PASS|FAIL)\$|^panic: test timed out" "$text"; then
    break
  fi
  # The tests that have a result, and the one that was running.
  more=$(
    LC_ALL=C sed -n "s,.*$mark--- [A-Z]*: \([^ /]*\) .*,|\1,p" "$text"
    LC_ALL=C sed -n "s,.*$mark=== [RCN][A-Z]*  *\([^ /][^ /]*\).*,|\1,p" "$text" | tail -n 1
  )
  [ -n "$more" ] || break
  over=$over$(echo "$more" | tr -d '\n') attempt=$((attempt + 1))
done
echo "$status" >"$run/status"
exit "$first"
