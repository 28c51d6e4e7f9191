#!/usr/bin/env bash
# Installs Ruby with the RSpec, minitest, Rake and Bundler that the runner tests drive.
set -euo pipefail

command -v rspec >/dev/null && command -v rake >/dev/null && command -v bundle >/dev/null && exit 0
if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  echo "The runner tests need rspec, rake and bundle. Install Ruby, and then: gem install rspec minitest rake" >&2
  exit 1
fi
apt-get update --quiet
DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends ruby ruby-rspec ruby-minitest rake bundler
