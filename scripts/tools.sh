# shellcheck shell=bash
# Sourced from the repository's root: installs each pinned tool that is missing, and puts them all on PATH.

for program in cargo cc git python3 npm micromamba prove; do
    if ! command -v "$program" >/dev/null; then
        echo "The tests need $program, which is not on PATH. Install it, and run this again." >&2
        exit 1
    fi
done

export PROOFRUN_TOOLS="${PROOFRUN_TOOLS:-$PWD/.tools}"
venv="$PROOFRUN_TOOLS/python"
missing=()
for tool in pytest==9.2.0 pytest-cov==7.1.0 coverage==7.18.1 uv==0.13.15 ruff==0.17.8 mypy==2.5.0; do
    grep -qsxF "$tool" "$venv/pinned-${tool%%=*}" || missing+=("$tool")
done
if ((${#missing[@]})); then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}"
    for tool in "${missing[@]}"; do
        echo "$tool" >"$venv/pinned-${tool%%=*}"
    done
fi
export PATH="$PROOFRUN_TOOLS/bin:$venv/bin:$PATH"
for installer in scripts/tools/*.sh; do
    bash "$installer"
done
