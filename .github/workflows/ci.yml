name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install --yes bubblewrap
      - name: Allow the user namespaces that bubblewrap and the tests need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  seatbelt:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - name: Check each promise of the sandbox
        run: cargo test --locked -p proofrun-sandbox -- seatbelt --skip builds::uv --skip builds::pnpm --skip builds::go
      - name: Deliver a ticket inside it
        run: cargo run --locked -- demo
        env:
          PROOFRUN_SANDBOX: seatbelt
