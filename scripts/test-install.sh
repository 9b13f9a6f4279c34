#!/usr/bin/env bash
# Builds the program from a git URL of the last commit, and from the packed crates, and runs `quick`
# with each in an empty folder.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# With the tests' build the dependencies are there already. Packed crates have no workspace to take their profiles from.
sed -n '/^\[profile/,$p' "$root/Cargo.toml" >"$scratch/profiles.toml"
build=(--config "$scratch/profiles.toml" "${test_build[@]}" --config profile.release.incremental=false)
for name in automata datasets engines power; do
    build+=(--config "profile.release.package.wattmatch-$name.opt-level=0")
done
# Cargo takes the files of a git checkout for unchanged, and would use another commit's build. A setting of each commit's own prevents that.
commit=$(git -C "$root" rev-parse HEAD)
for name in wattmatch{,-automata,-core,-datasets,-engines,-kernels,-plots,-power,-results}; do
    build+=(--config "profile.release.package.$name.codegen-units=$((16 + 0x${commit:0:6}))")
done

run_quick() {
    cd "$(mktemp -d -p "$scratch")"
    "$1" run quick --traffic synthetic:http,size=1MB --repeats 1 --out run
    test -s run/plots/throughput.svg
    cd "$root"
}

cargo install --locked --git "file://$root" --rev "$commit" --root "$scratch" "${build[@]}" wattmatch
run_quick "$scratch/bin/wattmatch"

cargo package --manifest-path "$root/Cargo.toml" --workspace --exclude wattmatch-testing --locked --no-verify --allow-dirty --target-dir "$scratch"
# The crates find each other here in place of a registry.
patches=()
for crate in "$scratch"/package/*.crate; do
    name=$(basename "${crate%-*}")
    mkdir "$scratch/$name"
    tar -xzf "$crate" -C "$scratch/$name" --strip-components 1
    [[ $name != wattmatch-* ]] || patches+=(--config "patch.crates-io.$name.path='$scratch/$name'")
done
cargo build --release --manifest-path "$scratch/wattmatch/Cargo.toml" "${build[@]}" "${patches[@]}"
run_quick "$target/tests/release/wattmatch"
