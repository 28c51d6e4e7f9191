#!/usr/bin/env bash
# Installs CMake, a C++ compiler, GoogleTest and Catch2.
set -euo pipefail

has() { c++ -std=c++17 -E -x c++ - <<<"#if !__has_include(<$1>)"$'\n#error\n#endif' >/dev/null 2>&1; }

missing=()
command -v ctest >/dev/null || missing+=(cmake)
command -v make >/dev/null || missing+=(make)
command -v c++ >/dev/null || missing+=(g++)
has gtest/gtest.h || missing+=(libgtest-dev)
has catch2/catch.hpp || has catch2/catch_all.hpp || missing+=(catch2)
((${#missing[@]})) || exit 0

if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  echo "The C++ tests need ${missing[*]}. Install your distribution's packages of them." >&2
  exit 1
fi
apt-get update --quiet
apt-get install --quiet --yes "${missing[@]}"
