#!/usr/bin/env bash
# Installs a JDK, Maven and Gradle, unless the machine has them. Debian's Gradle is too old for JUnit 5.
set -euo pipefail

home="${PROOFRUN_TOOLS:?set PROOFRUN_TOOLS, or run scripts/test}/java"

if ! command -v javac >/dev/null || ! command -v mvn >/dev/null; then
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends default-jdk-headless maven
fi
# Only scripts/test-languages needs Gradle.
if [[ -z "${PROOFRUN_SLOW_TOOLS:-}" ]] || command -v gradle >/dev/null; then
    exit 0
fi

rm -rf "$home"
mkdir -p "$PROOFRUN_TOOLS/bin"
micromamba create --quiet --yes --no-deps --prefix "$home" --channel conda-forge gradle=9.3.1
ln -sf "$home/bin/gradle" "$PROOFRUN_TOOLS/bin/"
