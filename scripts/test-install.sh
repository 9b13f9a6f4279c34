#!/usr/bin/env bash
# Installs the last commit from a git URL, and runs `quick` with that program in an empty folder.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The test profile and this target folder, so that the other crates need not be built again.
cargo install --locked --debug --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" \
    --root "$scratch" --target-dir "${CARGO_TARGET_DIR:-$root/target}" "${features[@]}" wattmatch
cd "$scratch"
bin/wattmatch run quick --out run
test -s run/plots/throughput.svg
