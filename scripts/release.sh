#!/usr/bin/env bash
# Builds release archives under target/dist: the program, its manual and shell completions.
#
#   scripts/release.sh [x86_64] [aarch64] [armv7]
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

[ $# != 0 ] || set -- x86_64 aarch64 armv7
cd "$root"
# The build for this machine writes the manual for all of them.
native=$(scripts/cross.sh "$(uname -m)" -- --locked --features onnx)
version=$("$native" --version | cut -d ' ' -f 2)

for arch in "$@"; do
    name=wattmatch-$version-$arch-linux
    folder=$target/dist/$name
    rm -rf "$folder"
    binary=$(scripts/cross.sh "$arch" -- --locked --features onnx)
    install -D "$binary" "$folder/bin/wattmatch"
    "$native" manual "$folder/share"
    cp -r --parents README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs plots/gallery "$folder"
    tar -czf "$folder.tar.gz" -C "$target/dist" --owner 0 --group 0 "$name"
    echo "$folder.tar.gz"
done
