#!/usr/bin/env bash
# Installs the Chromium that the page's tests drive, unless the machine has one.
set -euo pipefail

command -v chromium >/dev/null && exit 0
if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "The page's tests need \`chromium\` on PATH. Install your distribution's package of it." >&2
    exit 1
fi
apt-get update --quiet
DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends chromium
