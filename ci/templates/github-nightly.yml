# Fuzzes a new seed each night on four machines, and merges what they find into one report. Copy it
# to .github/workflows/, set the repository variable PHIDIFF_GIT to the URL of phidiff's repository,
# and say what to test in your phidiff.toml.
name: phidiff nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - name: Build phidiff
        env:
          PHIDIFF_GIT: ${{ vars.PHIDIFF_GIT }}
        run: |
          sudo apt-get update && sudo apt-get install -y cmake libclang-dev
          cargo install --locked --root tools --git "$PHIDIFF_GIT" phidiff

      # Build your compiler into tools/bin here.

      - uses: actions/upload-artifact@v4
        with:
          name: tools
          path: tools/bin

  fuzz:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: tools
          path: tools

      # Status 1 means findings, which the merge reports once.
      - name: Fuzz
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          chmod +x tools/*
          tools/phidiff fuzz --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD" --time 1h --out out || [ $? = 1 ]

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: out

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5

      - name: Merge
        run: |
          chmod +x tools/*
          status=0
          tools/phidiff merge shard-* --out merged || status=$?
          tools/phidiff report merged
          exit "$status"

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: phidiff-report
          path: merged
