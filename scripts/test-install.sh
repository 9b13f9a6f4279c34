#!/usr/bin/env bash
# Builds the program from a git URL of the last commit, and from the packed crates, and runs `quick`
# with each in an empty folder.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The test profile and this target folder, so that the other crates need not be built again.
target=${CARGO_TARGET_DIR:-$root/target}
profile=(--config profile.dev.opt-level=1 --config profile.dev.debug=false)

run_quick() {
    (cd "$(mktemp -d -p "$scratch")" && "$1" run quick --out run && test -s run/plots/throughput.svg)
}

cargo install --locked --debug --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" \
    --root "$scratch" --target-dir "$target" "${features[@]}" wattmatch
run_quick "$scratch/bin/wattmatch"

cargo package --manifest-path "$root/Cargo.toml" --workspace --locked --no-verify --allow-dirty --target-dir "$scratch"
# The crates find each other here in place of a registry.
patches=()
for crate in "$scratch"/package/*.crate; do
    name=$(basename "${crate%-*}")
    mkdir "$scratch/$name"
    tar -xzf "$crate" -C "$scratch/$name" --strip-components 1
    [[ $name != wattmatch-* ]] || patches+=(--config "patch.crates-io.$name.path='$scratch/$name'")
done
cargo build --manifest-path "$scratch/wattmatch/Cargo.toml" --target-dir "$target" "${profile[@]}" "${patches[@]}" "${features[@]}"
run_quick "$target/debug/wattmatch"
