#!/bin/sh
# Runs `go test` with each package's test binary under go-binary.sh, which also keeps results out of Go's cache.
# shellcheck source=crates/languages/src/run/shim.sh
. "${0%/bin/*}/shim.sh"

here=$(pwd -P)
if [ "${1-} ${3-}" = "-C test" ]; then
  cd "$2" && here=$(pwd -P) && shift 2 || exit
fi
[ "${1-}" = test ] || exec "$real" "$@"
disarm
case " $* " in
  *" -c "* | *" -list "* | *" -list="* | *" -n "* | *" -h "*) exec "$real" "$@" ;;
esac
shift
case ${1-} in
  -C) cd "$2" && here=$(pwd -P) && shift 2 || exit ;;
  -C=*) cd "${1#-C=}" && here=$(pwd -P) && shift || exit ;;
esac

out=$(mktemp -d "$work/out/go.XXXXXXXX") || exit
echo "$here" >"$out/cwd"

# Whether the folder $1 is in the module that `go` was started in.
in_module() {
  [ "$1" = "$here" ] || { [ ! -e "$1/go.mod" ] && in_module "${1%/*}"; }
}

own_exec='' previous='' packages=0
for argument; do
  shift
  case $previous:$argument in
    -exec:*) own_exec=$argument ;;
    *:-exec | *:-failfast) ;;
    *:-exec=*) own_exec=${argument#*=} ;;
    -coverpkg:*) set -- "$@" "$argument" ;;
    *:.) packages=$((packages + 1)) && set -- "$@" . ;;
    *:./... | *:./*/...)
      # The packages that were not asked for need not even be built.
      below=$here${argument#.} before=$#
      while read -r folder; do
        case $folder/ in
          "${below%...}"*) ! in_module "$folder" || set -- "$@" ".${folder#"$here"}" ;;
        esac
      done <"$work/go-packages"
      packages=$((packages + $# - before))
      [ $# != "$before" ] || { packages=2 && set -- "$@" "$argument"; }
      ;;
    *) set -- "$@" "$argument" ;;
  esac
  previous=$argument
done

# A binary that is kept is linked again only if it is out of date. Go 1.21 brought the folder for that.
if [ "$packages" = 1 ] && [ -s "$work/go-packages" ]; then
  case " $* :$("$real" env GOVERSION)" in
    *" -o "* | *" -o="* | *:go1.1[0-9]* | *:go1.20*) ;;
    *) set -- -o "${work%/*}/go-tests/" "$@" ;;
  esac
fi

# Whoever reads `go test -json` needs the two streams apart.
{
  "$real" test -exec "\"$work/go-binary\" \"$out\" $own_exec" "$@" 2>"$out/stderr"
  echo $? >"$out/status"
} | tee "$out/stdout"
cat "$out/stderr" >&2
read -r status <"$out/status"
exit "$status"
