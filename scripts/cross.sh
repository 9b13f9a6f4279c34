#!/usr/bin/env bash
# Builds wattmatch for boards, against the glibc of Ubuntu 18.04.
#
#   scripts/cross.sh [test] [armv7] [aarch64] [x86_64] [-- CARGO FLAGS]
#
# Prints the path of each binary; with `test`, runs `cargo test` with the flags in its place.
# `-- --features onnx` adds the classify job. The tools that it fetches stay under target/cross.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

glibc=2.27
targets=()
verb=(zigbuild --package wattmatch)
while [ $# != 0 ]; do
    case $1 in
    test) verb=(test) ;;
    armv7) targets+=(armv7-unknown-linux-gnueabihf) ;;
    aarch64) targets+=(aarch64-unknown-linux-gnu) ;;
    x86_64) targets+=(x86_64-unknown-linux-gnu) ;;
    --) shift && break ;;
    *) say "usage: $0 [test] [armv7] [aarch64] [x86_64] [-- CARGO FLAGS]" && exit 2 ;;
    esac
    shift
done
[ ${#targets[@]} != 0 ] || targets=(armv7-unknown-linux-gnueabihf aarch64-unknown-linux-gnu)

cd "$root"
tools=$root/target/cross
mkdir -p "$tools"
need_compilers

# Zig's linker can aim at an old glibc.
if [ ! -x "$tools/zig/bin/cargo-zigbuild" ]; then
    say "Installing zig and cargo-zigbuild under $tools"
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    python3 -m venv "$tools/zig"
    "$tools/zig/bin/pip" install --quiet 'ziglang==0.14.1' cargo-zigbuild >&2
fi
export PATH="$tools/zig/bin:$PATH"

# Sets `std` to the flags that give cargo a standard library for the target.
find_standard_library() {
    std=()
    local sysroot
    sysroot=$(rustc --print sysroot)
    [ -d "$sysroot/lib/rustlib/$1" ] && return
    rustup target add "$1" 2>/dev/null && return
    say "rustup cannot add $1, so the standard library is built from source."
    std=("-Zbuild-std=std,panic_unwind")
    export RUSTC_BOOTSTRAP=1
    [ -d "$sysroot/lib/rustlib/src" ] && return
    if [ ! -d "$tools/rust-src/lib/rustlib/src" ]; then
        has micromamba || { say "Install Rust's rust-src component, or micromamba to fetch it." && exit 1; }
        micromamba create --yes --quiet --no-deps --prefix "$tools/rust-src" --channel conda-forge \
            "rust-src=$(rustc --version | cut -d ' ' -f 2)" >&2
    fi
    # Cargo's only way to name sources outside the toolchain.
    export __CARGO_TESTS_ONLY_SRC_ROOT=$tools/rust-src/lib/rustlib/src/rust/library
}

for triple in "${targets[@]}"; do
    find_standard_library "$triple"
    cargo-zigbuild "${verb[@]}" --release --target "$triple.$glibc" "${std[@]}" "$@"
    [ "${verb[0]}" = test ] || echo "$target/$triple/release/wattmatch"
done
