#!/usr/bin/env bash
# Builds the libFuzzer targets and their seed corpora into $OUT, for ClusterFuzzLite and OSS-Fuzz.
set -euo pipefail
mkdir -p "${OUT:?names the folder for the fuzzers}"
OUT=$(cd "$OUT" && pwd)
cd "$(dirname "$0")"
# The builder image keeps this script beside the checkout, not in it.
if [ -d phidiff ]; then cd phidiff; else cd ..; fi

sanitizer=none
if [ "${SANITIZER:-}" = address ] && rustc --version | grep -q nightly; then sanitizer=address; fi
cargo fuzz build --fuzz-dir fuzz_targets --sanitizer "$sanitizer" -O --debug-assertions

built=${CARGO_TARGET_DIR:-target}/$(rustc --print host-tuple)/release
for source in fuzz_targets/*.rs; do
  target=$(basename "$source" .rs)
  cp "$built/$target" "$OUT/"
  seeds=$(mktemp -d)
  ci/seed-corpus "$target" "$seeds"
  zip -qj "$OUT/${target}_seed_corpus.zip" "$seeds"/*
  rm -r "$seeds"
done
