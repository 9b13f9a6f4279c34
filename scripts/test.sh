#!/usr/bin/env bash
# Runs the tests, and lists at the end those that skipped.
#
#   scripts/test.sh [--quick] [FLAGS OF CARGO TEST]
#
# The full tier installs the tools that it needs. With --quick nothing is installed, and the tests that are slow or need
# anything outside the repository skip. testing/src/lib.rs has the rules.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

download_mesa() { (cd "$scratch" && apt-get download -qq mesa-opencl-icd 2>/dev/null); }

# Unpacks Mesa's OpenCL drivers under target/, for engines/tests/all/mesa.rs. Installing the package would register them,
# and on a machine with a Radeon or an Intel GPU that could change the device that wattmatch picks.
unpack_mesa() {
    local folder=$target/mesa needs
    if [ ! -d "$folder" ]; then
        has apt-get || return
        # The lists of packages may be stale; installing a package brings them up to date.
        download_mesa || { install_packages ocl-icd-libopencl1 && download_mesa; } || return
        dpkg-deb --raw-extract "$scratch"/mesa-opencl-icd*.deb "$scratch/mesa" || return
        mkdir -p "$target" && mv "$scratch/mesa" "$folder" || return
    fi
    mapfile -t needs < <(sed -n 's/^Depends: //p' "$folder/DEBIAN/control" | tr , '\n' | awk '{ print $1 }')
    need_packages "${needs[@]}" || return
    WATTMATCH_MESA=$(find "$folder" -name libRusticlOpenCL.so.1 -printf %h)
    export WATTMATCH_MESA
}

# Downloads into $scratch from the backports of the machine's own release and mirror, and leaves apt's lists as they are.
download_backports() {
    local release mirror apt
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" | sed -n 1p)
    echo "deb $mirror $release-backports main" >"$scratch/backports.list"
    mkdir -p "$scratch/lists/partial"
    apt=(apt-get -qq -o Dir::Etc::SourceList="$scratch/backports.list" -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch")
    (cd "$scratch" && "${apt[@]}" update && "${apt[@]}" download "$@") 2>/dev/null
}

# Unpacks Suricata under target/. Installing the package would start a service that listens to the network.
unpack_suricata() {
    local folder=$target/suricata needs
    if [ ! -d "$folder" ]; then
        has apt-get || return
        (cd "$scratch" && apt-get download -qq suricata libhtp2 2>/dev/null) || download_backports suricata libhtp2 || return
        dpkg-deb --raw-extract "$scratch"/suricata_*.deb "$scratch/suricata" || return
        dpkg-deb --extract "$scratch"/libhtp2_*.deb "$scratch/suricata" || return
        mkdir -p "$target" && mv "$scratch/suricata" "$folder" || return
    fi
    mapfile -t needs < <(sed -n 's/^Depends: //p' "$folder/DEBIAN/control" | tr , '\n' | awk '$1 ~ /^(lib|zlib)/ && $1 != "libhtp2" { print $1 }')
    need_packages "${needs[@]}" || return
    LD_LIBRARY_PATH=$(find "$folder" -name libhtp.so.2 -printf %h)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH PATH="$PATH:$folder/usr/bin"
}

install_tools() {
    set_up
    local wanted=()
    has oclgrind || wanted+=(oclgrind)
    has iverilog || wanted+=(iverilog)
    has yosys || wanted+=(yosys)
    has nextpnr-ice40 || wanted+=(nextpnr-ice40)
    has tshark || wanted+=(tshark)
    has python3 || wanted+=(python3)
    has parallel || wanted+=(parallel)
    has rg || wanted+=(ripgrep)
    has rsync || wanted+=(rsync)
    has sshd || wanted+=(openssh-server)
    kpsewhich IEEEtran.cls >/dev/null 2>&1 || wanted+=(texlive-latex-recommended texlive-fonts-recommended texlive-publishers)
    has pdffonts || wanted+=(poppler-utils)
    has chromium || wanted+=(chromium)
    if [ ${#wanted[@]} != 0 ] && ! install_packages "${wanted[@]}"; then
        say "Could not install ${wanted[*]}."
    fi
    [ -n "${WATTMATCH_MESA-}" ] || unpack_mesa || say "Could not unpack mesa-opencl-icd."
    has suricata || unpack_suricata || say "Could not unpack suricata."
    if [ -z "${ORT_DYLIB_PATH-}" ] && install_python --no-deps onnxruntime; then
        ORT_DYLIB_PATH=$(find "$python_tools" -name 'libonnxruntime.so.*' -print -quit)
        export ORT_DYLIB_PATH
    fi
}

# Leaves the tests no OpenCL platform, and no programs but a few that every Linux has. One that uses more without asking
# then fails here, and not only on a machine that lacks it.
hide_tools() {
    local program
    mkdir "$scratch/bin" "$scratch/no-vendors"
    for program in sh bash cat cp echo false printf rm seq sleep timeout touch true yes; do
        ln -s "$(type -P "$program")" "$scratch/bin"
    done
    local runner
    runner="['$(type -P env)', 'PATH=$scratch/bin', 'OCL_ICD_VENDORS=$scratch/no-vendors']"
    flags+=(--config "target.'cfg(all())'.runner=$runner")
}

list_skips() {
    if [ -s "$WATTMATCH_SKIPS" ]; then
        echo "Skipped, in whole or in part:"
        LC_ALL=C sort -u "$WATTMATCH_SKIPS" | awk -F '\t' '$1 != reason { print "  " (reason = $1) } { print "    " $2 }'
    else
        echo "No test skipped."
    fi
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export WATTMATCH_SKIPS=$scratch/skips
# The same folder as the harness's tests use, so that PoCL compiles each kernel once.
export POCL_CACHE_DIR=$target/tmp/pocl
flags=(--release "${test_build[@]}" --workspace --features wattmatch/onnx)
if [ "${1-}" = --quick ]; then
    shift
    export WATTMATCH_QUICK=1
    need_rust
    hide_tools
else
    unset WATTMATCH_QUICK
    install_tools
    # Many tests mostly wait: for a mock sensor, or to have the machine to themselves.
    export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) + 4))}
fi
if [ -n "${WATTMATCH_DATA-}" ]; then
    WATTMATCH_DATA=$(realpath -m "$WATTMATCH_DATA")
else
    unset WATTMATCH_DATA
fi

cd "$root"
if cargo test "${flags[@]}" "$@"; then
    list_skips
else
    status=$?
    [ ! -s "$WATTMATCH_SKIPS" ] || list_skips
    say "The tests failed."
    exit $status
fi
