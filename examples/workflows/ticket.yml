# Runs an issue as a ticket when it gets the label `proofrun`. docs/ci.md says what to set up.
name: proofrun
on:
  issues:
    types: [labeled]

permissions: {}

jobs:
  run:
    if: github.event.label.name == 'proofrun'
    runs-on: ubuntu-latest
    timeout-minutes: 180
    concurrency: proofrun-${{ github.event.issue.number }}
    permissions:
      actions: read
      checks: read
      contents: write
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - name: Install proofrun
        env:
          SOURCE: ${{ vars.PROOFRUN_SOURCE }}
          REVISION: ${{ vars.PROOFRUN_REVISION }}
        run: cargo install --locked --git "$SOURCE" --rev "$REVISION" proofrun
      - name: Restore the signing key
        env:
          KEY: ${{ secrets.PROOFRUN_SIGNING_KEY }}
        run: |
          umask 077
          mkdir -p ~/.local/state/proofrun/keys
          printenv KEY >~/.local/state/proofrun/keys/signing.key
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install the project's own toolchain here, such as Python or Node.js.
      - name: Run the ticket
        env:
          TICKET: ${{ github.event.issue.html_url }}
          GITHUB_TOKEN: ${{ secrets.PROOFRUN_GITHUB_TOKEN || github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: proofrun run "$TICKET"
