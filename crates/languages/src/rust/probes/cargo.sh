#!/bin/sh
# Runs `cargo test` and `cargo nextest run` to the end, with each test binary under cargo-binary.sh.
# shellcheck source=crates/languages/src/run/shim.sh
. "${0%/bin/*}/shim.sh"

runner='' previous='' takes_value=''
for argument; do
  case $takes_value:$previous:$argument in
    yes:*) takes_value='' ;;
    ::--config | ::--color | ::-Z | ::-C) takes_value=yes ;;
    *:*:[-+]*) ;;
    ::test | ::t) runner=cargo && break ;;
    ::nextest) previous=nextest ;;
    :nextest:run | :nextest:r) runner=nextest && break ;;
    *) break ;;
  esac
done
subcommand=${argument-}
# Build scripts may watch these variables, so every build must see the same ones.
disarm
[ -n "$runner" ] || exec "$real" "$@"

out=$(mktemp -d "$work/out/$runner.XXXXXXXX") || exit
pwd -P >"$out/cwd"
targets='' filters='' to_the_end=--no-fail-fast
[ ! -e "$work/fail-fast" ] || to_the_end=''
# shellcheck source=/dev/null
. "$work/cargo-selection.sh"
case " $* " in
  *" --no-run "* | *" --list "*) rm -r "$out" && exec "$real" "$@" ;;
  *" --lib "* | *" --doc "* | *" --bin"* | *" --test "* | *" --test="* | *" --example"* | *" --bench"*) targets='' ;;
  *" --all-targets "*) [ "$targets" != --tests ] || targets='' ;;
esac
[ "$runner:$targets" != nextest:--doc ] || targets=''

# Runs cargo with the project's arguments, less those that hide results, and with ours after the subcommand.
attempt() {
  place=before skip=''
  for argument; do
    shift
    case $skip:$place:$argument in
      yes:*) skip='' ;;
      *:*:-q | *:*:--quiet | *:*:--no-fail-fast | *:*:--fail-fast | *:*:--ff | *:*:--nff | *:*:--max-fail=*) ;;
      *:*:--max-fail) skip=yes ;;
      ":before:$subcommand")
        place=cargo
        # shellcheck disable=SC2086 # Lists of plain words.
        set -- "$@" "$argument" $to_the_end --config term.quiet=false $targets
        [ -z "$wrap" ] || set -- "$@" --config "target.'cfg(all())'.runner=['''$work/cargo-binary''', '''$out''']"
        ;;
      :cargo:--tests | :cargo:--all-targets) [ -n "$targets" ] || set -- "$@" "$argument" ;;
      :cargo:--) place=harness && set -- "$@" -- ;;
      *) set -- "$@" "$argument" ;;
    esac
  done
  [ -z "$filters" ] || [ "$place" = harness ] || set -- "$@" --
  {
    # shellcheck disable=SC2086 # A list of plain words.
    "$real" "$@" $filters 2>&1
    echo $? >"$out/status"
  } | tee "$out/text"
  read -r status <"$out/status"
}

# Whether cargo failed with this complaint before any test ran.
refused() {
  [ "$status" != 0 ] && [ ! -e "$out/ran" ] && grep -Eq "$1" "$out/text"
}

wrap=yes
attempt "$@"
if refused 'several matching instances'; then
  wrap=''
  attempt "$@"
fi
# Of several targets, some may be another package's.
if [ "${targets#* --}" != "$targets" ] && refused 'no test target named|no library targets found'; then
  targets=''
  attempt "$@"
fi
if [ -n "$targets" ] && refused 'no test target named|no library targets found'; then
  status=0
elif refused 'could not compile .*\((.* test|test|example|bench)[ )]'; then
  failure=$status
  echo "proofrun: running the tests that do compile"
  export PROOFRUN_CARGO="$out" PROOFRUN_RUSTC_WRAPPER="${RUSTC_WRAPPER-}" RUSTC_WRAPPER="$work/cargo-rustc"
  attempt "$@"
  status=$failure
fi
: >"$out/ended"
exit "$status"
