#!/usr/bin/env bash
# Builds for armv7 and checks that binary under qemu: the CPU engines' matches on the data in
# WATTMATCH_DATA, and the energy that it reads from a mock ODROID-XU3.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

data=$(cd "${WATTMATCH_DATA:?name the folder that holds expected-matches.tsv}" && pwd)
need_packages qemu-user libc6-armhf-cross jq
binary=$("$root/scripts/cross.sh" armv7)
cd "$root"
cargo build --quiet --package wattmatch-power --features mock --example mock_xu3

scratch=$(mktemp -d)
board=
trap '[ -z "$board" ] || kill "$board"; rm -rf "$scratch"' EXIT
ln -s "$root/target/cross/opencl-armv7-unknown-linux-gnueabihf/libOpenCL.so" "$scratch/libOpenCL.so.1"
qemu=(qemu-arm -cpu cortex-a15 -L /usr/arm-linux-gnueabihf -E "LD_LIBRARY_PATH=$scratch")

for engine in dfc-cpu aho-corasick; do
    tail -n +2 "$data/expected-matches.tsv" | while read -r file expected; do
        got=$("${qemu[@]}" "$binary" scan --json --engine "$engine" --patterns "$data/patterns/$file" --traffic "$data/traffic" |
            jq -r '[.patterns, .bytes, .matches, .end_sum] | @tsv')
        [ "$got" = "$expected" ] || { say "$engine on $file: got $got, expected $expected" && exit 1; }
        echo "$engine on $file: $got"
    done
done

"${CARGO_TARGET_DIR:-target}/debug/examples/mock_xu3" "$scratch/sys" 300 >/dev/null &
board=$!
sleep 1
WATTMATCH_EMULATOR=${qemu[*]@Q} "${qemu[@]}" "$binary" run --engine dfc-cpu --traffic synthetic:http,size=1MB --repeats 3 \
    --sysfs-root "$scratch/sys" --out "$scratch/run"
awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "energy_j_mean") column = i }
          NR == 2 { print "joules for each pass:", $column; found = $column > 0 }
          END { exit !found }' "$scratch/run/summary.csv"
