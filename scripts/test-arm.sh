#!/usr/bin/env bash
# Builds for armv7 and checks that binary under qemu: the CPU engines' matches on the data in
# WATTMATCH_DATA, and the energy that it reads from a mock ODROID-XU3. Then runs the engines' own
# tests on aarch64, which has sieve-cpu's NEON path. Arguments go to the armv7 build.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

data=$(cd "${WATTMATCH_DATA:?name the folder that holds traffic/, patterns/ and with-icmp/}" && pwd)
need_packages qemu-user libc6-armhf-cross libc6-arm64-cross jq
binary=$("$root/scripts/cross.sh" armv7 -- "$@")
cd "$root"
cargo build --quiet --package wattmatch-power --features mock --example mock_xu3

scratch=$(mktemp -d)
board=
trap '[ -z "$board" ] || kill "$board" 2>/dev/null || true; rm -rf "$scratch"' EXIT
qemu=(qemu-arm -cpu cortex-a15 -L /usr/arm-linux-gnueabihf)

# The build is for the XU3's two kinds of core, and uses their NEON: it must run on an A7, and not on an A15 without NEON.
try_on() {
    qemu-arm -cpu "$1" -L /usr/arm-linux-gnueabihf "$binary" scan --json --engine dfc-cpu --patterns synthetic:rules \
        --traffic synthetic:http,size=100kB >/dev/null 2>&1
}
try_on cortex-a7 || { say "The armv7 build does not run on a Cortex-A7." && exit 1; }
if (ulimit -c 0 && try_on cortex-a15,neon=off) 2>/dev/null; then
    say "The armv7 build does not use NEON; is RUSTFLAGS set?" && exit 1
fi

for engine in dfc-cpu dfc-simd aho-corasick ffbf dfa-cpu sieve-cpu; do
    tail -n +2 "$data/with-icmp/expected-matches.tsv" | while read -r file expected; do
        got=$("${qemu[@]}" "$binary" scan --json --engine "$engine" --patterns "$data/patterns/$file" --traffic "$data/traffic" --view payload |
            jq -r '[.patterns, .bytes, .matches, .end_sum] | @tsv')
        [ "$got" = "$expected" ] || { say "$engine on $file: got $got, expected $expected" && exit 1; }
        echo "$engine on $file: $got"
    done
done

for engine in flow-tuned gd-vanilla; do
    WATTMATCH_EMULATOR=${qemu[*]@Q} "${qemu[@]}" "$binary" run --engine "$engine" --repeats 1 --warmup 0 --timeout 600 \
        --no-report --out "$scratch/$engine"
done

"$target/debug/examples/mock_xu3" "$scratch/sys" 300 >/dev/null &
board=$!
sleep 1
WATTMATCH_EMULATOR=${qemu[*]@Q} "${qemu[@]}" "$binary" run --engine dfc-cpu --traffic synthetic:http,size=1MB --repeats 3 \
    --sysfs-root "$scratch/sys" --out "$scratch/run"
awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "energy_j_mean") column = i }
          NR == 2 { print "joules for each pass:", $column; found = $column > 0 }
          END { exit !found }' "$scratch/run/summary.csv"

# Without CI, the tests that need OpenCL or Hyperscan skip.
env -u CI WATTMATCH_DATA="$data" CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
    scripts/cross.sh test aarch64 -- --package wattmatch-engines --no-default-features --lib --test all
