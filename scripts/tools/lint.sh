#!/usr/bin/env bash
# Installs ShellCheck. Its checks change between versions, so the machine's own is not used.
set -euo pipefail

home="${PROOFRUN_TOOLS:?run this through scripts/lint}/lint"
wanted=shellcheck=0.11.0
[[ -f "$home/installed" && "$(<"$home/installed")" == "$wanted" ]] && exit 0

rm -rf "$home"
mkdir -p "$home" "$PROOFRUN_TOOLS/bin"
micromamba create --quiet --yes --prefix "$home/conda" --channel conda-forge "$wanted"
ln -sf "$home/conda/bin/shellcheck" "$PROOFRUN_TOOLS/bin/"
echo "$wanted" >"$home/installed"
