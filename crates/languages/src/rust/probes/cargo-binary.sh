#!/bin/sh
# cargo's runner for one test binary. Outcomes go to libtest's log file, which a test's own output cannot reach.
out=$1 binary=$2
shift
if [ -n "${PROOFRUN_CARGO-}" ]; then
  RUSTC_WRAPPER=${PROOFRUN_RUSTC_WRAPPER-}
  [ -n "$RUSTC_WRAPPER" ] || unset RUSTC_WRAPPER
  unset PROOFRUN_CARGO PROOFRUN_RUSTC_WRAPPER
fi
# A doctest has no dependency file, and rustdoc reports it.
[ -f "$binary.d" ] || exec "$@"

: >"$out/ran"
run=$(mktemp -d "$out/binary.XXXXXXXX") || exit
read -r sources <"$binary.d"
printf '%s\n' "${CARGO_MANIFEST_DIR-}" "$sources" "$@" >"$run/about"

# Another harness may refuse the flag. nextest starts a binary once for each test, so the answer is kept.
libtest=$out/libtest.${binary##*/}
case " $* " in
  *" --list "*) ;;
  *) if [ -e "$libtest" ] || { LC_ALL=C grep -qF 'Write logs to the specified file' "$binary" && : >"$libtest"; }; then
    : >"$run/outcomes"
    read -r skips <"${0%/*}/cargo-left-out"
    # shellcheck disable=SC2086 # A list of plain words.
    set -- "$@" --logfile "$run/outcomes" $skips
  fi ;;
esac

# Not a pipe, which a process that a test leaves behind would hold open.
"$@" >"$run/text" 2>&1
status=$?
echo "$status" >"$run/status"
LC_ALL=C sed '1{/--logfile. is deprecated/d;}' "$run/text"
exit "$status"
