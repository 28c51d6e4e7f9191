#!/bin/sh
# Builds an empty program in place of a test or example that does not compile, so that cargo runs the others.
[ -z "${PROOFRUN_RUSTC_WRAPPER-}" ] || set -- "$PROOFRUN_RUSTC_WRAPPER" "$@"
case " $* " in
  *" --test "* | *" --cfg test "* | *"/examples "*) ;;
  *) exec "$@" ;;
esac

broken=$(mktemp -d "$PROOFRUN_CARGO/broken.XXXXXXXX") || exit
if "$@" 2>"$broken/errors"; then
  cat "$broken/errors" >&2
  rm -r "$broken"
  exit 0
fi

pwd -P >"$broken/about"
for argument; do
  shift
  case $argument in
    *.rs) echo "$argument" >>"$broken/about" && set -- "$@" "$broken/empty.rs" ;;
    *) set -- "$@" "$argument" ;;
  esac
done
echo 'fn main() {}' >"$broken/empty.rs"
"$@" --cap-lints allow
status=$?
# With its source gone, cargo never takes the empty program for an up-to-date one.
rm "$broken/empty.rs"
exit "$status"
