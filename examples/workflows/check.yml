# Judges every pull request. Replace OWNER with the account that you take proofrun from, and pin a commit.
name: proofrun check

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  contents: read
  pull-requests: read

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
          # An approving review covers changed expectations. A skip, a removed test or a looser setting needs this label.
          label: tests-changed
