#!/usr/bin/env bash
# Installs the real test runners and package managers that the runner tests drive.
set -euo pipefail

home="${PROOFRUN_TOOLS:?run this through scripts/test}/runners"
bin="$PROOFRUN_TOOLS/bin"
packages=(jest@30.5 vitest@3.2 mocha@12.0 bun@1.5 pnpm@10 yarn@1.22 tape@5.11 ava@6.4 uvu@0.5 eslint@9.39 typescript@7.1 @types/node@20)
old=mocha@3.5
nextest=0.9.132
go=1.26.3
pins="${packages[*]} $old $nextest $go"

[[ -f "$home/pins" && "$(<"$home/pins")" == "$pins" ]] && exit 0
mkdir -p "$home/old" "$bin"

echo '{"private": true}' >"$home/package.json"
npm install --prefix "$home" --no-audit --no-fund --loglevel=error "${packages[@]}"
npm install --prefix "$home/old" --no-audit --no-fund --loglevel=error "$old"
for program in bun pnpm yarn; do
  ln -sf "$home/node_modules/.bin/$program" "$bin/$program"
done

# A program that the machine already has is used as it is.
from_conda() {
  command -v "$1" >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "The runner tests need $1. Install it, or install micromamba so that this script can." >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$home/$1" --channel conda-forge "$2"
  ln -sf "$home/$1/bin/$1" "$bin/$1"
}
from_conda cargo-nextest "cargo-nextest=$nextest"
from_conda go "go-nocgo=$go"

echo "$pins" >"$home/pins"
