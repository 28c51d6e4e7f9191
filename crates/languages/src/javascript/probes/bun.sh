#!/bin/sh
# Has each `bun test` run to the end and write a JUnit report of its own.
# shellcheck source=crates/languages/src/run/shim.sh
. "${0%/bin/*}/shim.sh"

# Sets $plain if $2, which follows $1, is neither a flag nor a flag's value.
classify() {
  case $1:$2 in
    *:-* | -[trcd]:* | --test-name-pattern:* | --preload:* | --require:* | --timeout:* | --retry:* | --rerun-each:* | \
      --seed:* | --reporter:* | --reporter-outfile:* | --coverage-*:* | --max-concurrency:* | --env-file:* | --cwd:* | \
      --config:* | --conditions:* | --define:* | --tsconfig-override:* | --path-ignore-patterns:* | --shard:* | \
      --environment:* | --filter:*) case $1:$2 in --*=*:[!-]*) plain=yes ;; *) plain='' ;; esac ;;
    *) plain=yes ;;
  esac
}

previous='' plain=''
for argument; do
  classify "$previous" "$argument"
  [ -z "$plain" ] || break
  previous=$argument
done
[ "$plain:${argument-}" = yes:test ] || exec "$real" "$@"
disarm

previous='' subcommand='' filters='' own_report=''
read -r pattern <"$work/bun-pattern"
for argument; do
  shift
  classify "$previous" "$argument"
  case $previous:$argument in
    *:--bail | *:--bail=* | --bail:[0-9] | --bail:[0-9][0-9] | *:--watch) previous=$argument && continue ;;
    *:-t | *:-t=* | *:--test-name-pattern*) pattern='' ;;
    --reporter-outfile:* | *:--reporter-outfile=*) own_report=${argument#--reporter-outfile=} ;;
  esac
  if [ -n "$plain" ] && [ -n "$subcommand" ] && [ -s "$work/bun-files" ]; then
    filters="$filters${argument#./}
"
  else
    set -- "$@" "$argument"
  fi
  previous=$argument subcommand=${subcommand:-$plain}
done

out=$(mktemp -d "$work/out/bun.XXXXXXXX") || exit
here=$(pwd -P)
echo "$here" >"$out/cwd"
if [ -s "$work/bun-files" ]; then
  # The files that were asked for take the place of the project's filters, where those would have let them run.
  before=$#
  while read -r file; do
    case $file in
      "$here"/*) ! echo "${file#"$here"/}" | grep -qF -e "${filters%?}" || set -- "$@" "./${file#"$here"/}" ;;
    esac
  done <"$work/bun-files"
  if [ $# = "$before" ]; then
    echo '<testsuites/>' >"$out/report"
    exit 0
  fi
fi
[ -z "$pattern" ] || set -- "$@" --pass-with-no-tests "--test-name-pattern=$pattern"
"$real" "$@" --reporter=junit "--reporter-outfile=$out/report"
status=$?
[ -z "$own_report" ] || cp "$out/report" "$own_report"
exit "$status"
