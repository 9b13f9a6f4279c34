#!/usr/bin/env bash
# Builds release archives under target/dist: the program, its manual and shell completions. It then runs `quick`
# from each, under qemu if it is for another processor.
#
#   scripts/release.sh [x86_64] [aarch64] [armv7]
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Runs `quick` with the command given, and fails unless each engine named has a result and a chart is drawn.
quick() {
    local engines=$1 out engine
    out=$(mktemp -d -p "$scratch")
    "${@:2}" run quick --repeats 1 --no-energy --timeout 600 --out "$out/run" >&2
    for engine in $engines; do
        grep -q ",$engine," "$out/run/summary.csv" || { say "$engine has no result." && return 1; }
    done
    [ -s "$out/run/plots/throughput.pdf" ]
}

try_archive() {
    local arch=$1 program=$scratch/$2/bin/wattmatch on_cpu='sieve-cpu dfc-cpu aho-corasick' qemu
    tar -xzf "$target/dist/$2.tar.gz" -C "$scratch"
    case $arch in
    "$(uname -m)")
        set_up
        quick "$on_cpu sieve-gpu dfc-gpu" "$program"
        # The loader takes the first file of a name, so these hide the OpenCL library.
        mkdir "$scratch/no-opencl" && touch "$scratch"/no-opencl/libOpenCL.so{,.1}
        LD_LIBRARY_PATH=$scratch/no-opencl quick "$on_cpu" "$program"
        return
        ;;
    armv7) need_packages qemu-user libc6-armhf-cross && qemu=(qemu-arm -cpu cortex-a15 -L /usr/arm-linux-gnueabihf) ;;
    aarch64) need_packages qemu-user libc6-arm64-cross && qemu=(qemu-aarch64 -cpu cortex-a76 -L /usr/aarch64-linux-gnu) ;;
    x86_64) need_packages qemu-user libc6-amd64-cross && qemu=(qemu-x86_64 -L /usr/x86_64-linux-gnu) ;;
    esac
    # The emulated system has no OpenCL library.
    WATTMATCH_EMULATOR=${qemu[*]@Q} quick "$on_cpu" "${qemu[@]}" "$program"
}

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
    try_archive "$arch" "$name"
    echo "$folder.tar.gz"
done
