#!/usr/bin/env bash
# Draws the pictures of plots/gallery from the recorded runs. WATTMATCH names the program.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
program=${WATTMATCH:-$root/target/release/wattmatch}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Takes the picture's name, the run, its chart, and flags of `report`.
draw() {
    mkdir "$scratch/$1"
    cp "$root/results/recorded/$2"/{run.json,samples.csv,phases.csv,power.csv} "$scratch/$1"
    "$program" report "$scratch/$1" --format png --size wide "${@:4}" >/dev/null
    cp "$scratch/$1/plots/$3.png" "$root/plots/gallery/$1.png"
}

draw load h100/load load-watts --height 150 --label traffic='captured traffic'
draw throughput epyc-zen2/literals throughput --label traffic='captured traffic'
draw energy h100/dfc-sweep energy --label traffic='captured traffic'
draw dedup epyc-zen2/dedup figure-5-1-synthetic-codewords --label chunk_bytes='Bytes in a chunk'
