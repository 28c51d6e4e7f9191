# Judges every pull request. Replace OWNER with the account that you take proofrun from, and pin a commit.
name: proofrun check

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install the project's own toolchain here, such as Python or Node.js.
      - uses: OWNER/proofrun@main
        with:
          # The label is a person's word, and covers the commits that it was added to: a later push needs it anew.
          allow-test-change: ${{ github.event.action == 'labeled' && github.event.label.name == 'tests-changed' && '**:allowed with the label tests-changed' || '' }}
