#!/usr/bin/env bash
# fuzz.sh BUILD SECONDS [TARGET...]: runs each target for that long, one for each core. Corpora, logs and any input that
# fails stay in BUILD/corpus.
set -euo pipefail

export build=$1 seconds=$2
shift 2

fuzz_one() {
  local corpus=$build/corpus/$1
  mkdir -p "$corpus"
  if ! FUZZ_TARGET=$1 FUZZ_CORPUS=$corpus "$build/bin/fuzzer" "$corpus" -max_total_time="$seconds" -timeout=60 \
    -max_len=40000 -artifact_prefix="$corpus-" >"$corpus.log" 2>&1; then
    tail -n 60 "$corpus.log"
    return 1
  fi
  echo "$1: $(tail -n 1 "$corpus.log")"
}
export -f fuzz_one

if (($# > 0)); then printf '%s\n' "$@"; else "$build/bin/fuzzer"; fi |
  xargs -P "$(nproc)" -I TARGET bash -c 'fuzz_one TARGET'
