#!/usr/bin/env bash
# Installs PHP with the PHPUnit and Composer that the runner tests drive.
set -euo pipefail

command -v phpunit >/dev/null && command -v composer >/dev/null && exit 0
if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  echo "The runner tests need phpunit and composer. Install your distribution's packages of them." >&2
  exit 1
fi
apt-get update --quiet
DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends php-cli phpunit composer
