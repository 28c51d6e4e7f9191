#!/usr/bin/env bash
# Installs the real agent programs that the end-to-end tests drive against a scripted model server.
# They are not linked into $PROOFRUN_TOOLS/bin: a test that looks for agents on PATH must find none.
set -euo pipefail

packages=(
    @anthropic-ai/claude-code@2.1.358
    @openai/codex@0.177.3
    @google/gemini-cli@0.72.0
    opencode-ai@1.19.5
)
dir="${PROOFRUN_TOOLS:?run scripts/test, which sets PROOFRUN_TOOLS}/agents"

if [[ -f "$dir/installed" && "$(<"$dir/installed")" == "${packages[*]}" ]]; then
    exit 0
fi
rm -rf "$dir"
mkdir -p "$dir"
npm install --prefix "$dir" --no-audit --no-fund --no-package-lock --loglevel error "${packages[@]}"
echo "${packages[*]}" >"$dir/installed"
