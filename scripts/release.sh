#!/usr/bin/env bash
# Builds release archives under target/dist: the program, its manual and shell completions.
#
#   scripts/release.sh [x86_64] [aarch64] [armv7]
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

[ $# != 0 ] || set -- x86_64 aarch64 armv7
set_up
cd "$root"
cargo build --release --locked --package wattmatch "${features[@]}"
target=${CARGO_TARGET_DIR:-$root/target}
version=$("$target/release/wattmatch" --version | cut -d ' ' -f 2)

for arch in "$@"; do
    name=wattmatch-$version-$arch-linux
    folder=$target/dist/$name
    rm -rf "$folder"
    install -D "$(scripts/cross.sh "$arch" -- --locked)" "$folder/bin/wattmatch"
    "$target/release/wattmatch" manual "$folder/share"
    cp -r README.md LICENSE-APACHE LICENSE-MIT docs "$folder"
    tar -czf "$folder.tar.gz" -C "$target/dist" --owner 0 --group 0 "$name"
    echo "$folder.tar.gz"
done
