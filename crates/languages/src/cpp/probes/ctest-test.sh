#!/bin/sh
# Starts one of CTest's tests, whose name comes first, so that its framework reports each case.
name=$1 program=$2 work=${0%/*}
shift 2
# CTest looks in the test's folder before it looks on PATH.
case $program in
  */*) ;;
  *) [ ! -f "./$program" ] || program=./$program ;;
esac

# A test that is one case is named for proof. One that is a whole program is not.
PROOFRUN_TEST=$(name=$name awk -F '\t' '$2 == ENVIRON["name"] { print; exit }' "$work/ctest-places")
if [ -n "$PROOFRUN_TEST" ]; then export PROOFRUN_TEST; else unset PROOFRUN_TEST; fi

export GTEST_COLOR=no GTEST_BRIEF=0
read -r filter <"$work/ctest-filter"
[ -z "$filter" ] || export GTEST_FILTER="${GTEST_FILTER-$filter}"
[ ! -e "$work/fail-fast" ] || export GTEST_FAIL_FAST=1

case " $* " in
  *" --gtest_"* | *" -r "* | *" --reporter"* | *" -o "* | *" --out"* | *" --list"* | *" -l "*) ;;
  *)
    if LC_ALL=C grep -qsF -e --libidentify -e _ZN5Catch7AutoReg "$program"; then
      set -- "$@" --reporter xml
      [ ! -e "$work/fail-fast" ] || set -- "$@" --abort
    fi
    ;;
esac
# WILL_FAIL turns any exit status round, and not a kill.
if ! [ -x "$program" ] && ! { [ "$program" = "${program#*/}" ] && command -v "$program" >/dev/null; }; then
  echo "$program: not found" >&2
  kill -KILL $$
fi
exec "$program" "$@"
