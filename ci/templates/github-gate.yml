# Fails a change only for bugs that the baseline does not know. Copy it to .github/workflows/, set
# the repository variable PHIDIFF_GIT to the URL of phidiff's repository, and say what to test in
# your phidiff.toml.
name: phidiff gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5

      - name: Restore phidiff
        id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/phidiff
          key: phidiff-0.1.0-${{ runner.os }}-${{ runner.arch }}

      - name: Install phidiff
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          PHIDIFF_GIT: ${{ vars.PHIDIFF_GIT }}
        run: |
          sudo apt-get update && sudo apt-get install -y cmake libclang-dev
          cargo install --locked --git "$PHIDIFF_GIT" phidiff

      # Build your compiler here.

      - name: Gate
        run: phidiff gate --baseline known-bugs --time 5m --junit phidiff-out/gate.xml

      - name: Keep the findings
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: phidiff-findings
          path: phidiff-out
