#!/usr/bin/env bash
# Installs what the forge tests need: a real Gitea, actionlint, and the published descriptions of GitHub's and
# Linear's APIs with the libraries that validate against them.
set -euo pipefail

home="${PROOFRUN_TOOLS:?set PROOFRUN_TOOLS, or run scripts/test}/forge"
programs=(gitea=1.25.5 actionlint=1.7.12 nodejs=22)
libraries=(@octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0 @linear/sdk@104.2.0 graphql@16.11.0 ajv@8.20.0)

wanted="${programs[*]} ${libraries[*]}"
[[ -f "$home/installed" && "$(<"$home/installed")" == "$wanted" ]] && exit 0

rm -rf "$home"
mkdir -p "$home" "$PROOFRUN_TOOLS/bin"
micromamba create --quiet --yes --prefix "$home/conda" --channel conda-forge "${programs[@]}"
PATH="$home/conda/bin:$PATH" npm install --prefix "$home" --silent --ignore-scripts --no-audit --no-fund "${libraries[@]}"
# The package describes every GitHub product and version, and the tests read one of them.
find "$home/node_modules/@octokit/openapi/generated" -type f ! -name api.github.com.json -delete
ln -sf "$home/conda/bin/gitea" "$home/conda/bin/actionlint" "$PROOFRUN_TOOLS/bin/"
echo "$wanted" >"$home/installed"
