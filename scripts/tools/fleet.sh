#!/usr/bin/env bash
# Installs what the workers' tests need: a real Temporal server, and SeaweedFS as an S3 server.
set -euo pipefail

home="${PROOFRUN_TOOLS:?set PROOFRUN_TOOLS, or run scripts/test}/fleet"
programs=(temporalio-cli=1.7.0 seaweedfs=4.18)

[[ -f "$home/installed" && "$(<"$home/installed")" == "${programs[*]}" ]] && exit 0

rm -rf "$home"
mkdir -p "$home" "$PROOFRUN_TOOLS/bin"
micromamba create --quiet --yes --prefix "$home/conda" --channel conda-forge "${programs[@]}"
ln -sf "$home/conda/bin/temporal" "$home/conda/bin/weed" "$PROOFRUN_TOOLS/bin/"
echo "${programs[*]}" >"$home/installed"
