#!/usr/bin/env bash
# Installs bubblewrap, and the PostgreSQL that the sandbox tests start.
set -euo pipefail

home="${PROOFRUN_TOOLS:?run this through scripts/test}/sandbox"
bin="$PROOFRUN_TOOLS/bin"
mkdir -p "$home" "$bin"

# The distribution's build, since the tests also run it as a user who may not see this folder.
if [[ "$(uname)" == Linux ]] && ! command -v bwrap >/dev/null; then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "The sandbox tests need bubblewrap. Install your distribution's package of it." >&2
    exit 1
  fi
  apt-get update --quiet
  apt-get install --quiet --yes bubblewrap
fi

if [[ ! -x "$bin/postgres" ]]; then
  # Debian keeps the server's programs off PATH.
  server=$(PATH="$PATH$(printf ':%s' /usr/lib/postgresql/*/bin)" command -v postgres || true)
  if [[ -z "$server" ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "The sandbox tests need PostgreSQL. Install it, or install micromamba so that this script can." >&2
      exit 1
    fi
    micromamba create --quiet --yes --prefix "$home/postgresql" --channel conda-forge postgresql=17
    server="$home/postgresql/bin/postgres"
  fi
  for program in initdb psql postgres; do
    ln -sf "$(dirname "$(realpath "$server")")/$program" "$bin/$program"
  done
fi
