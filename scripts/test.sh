#!/usr/bin/env bash
# Installs what the tests need and runs them. Arguments go to `cargo test`.
# A test whose tool or data is missing says so and skips; with CI set, it fails.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up
wanted=()
if ! has_library libhs.so.5; then
    case $(uname -m) in
    x86_64) wanted+=(libhyperscan5) ;;
    aarch64) wanted+=(libvectorscan5) ;;
    esac
fi
has oclgrind || wanted+=(oclgrind)
has iverilog || wanted+=(iverilog)
has yosys || wanted+=(yosys)
has python3 || wanted+=(python3)
has parallel || wanted+=(parallel)
has rsync || wanted+=(rsync)
has sshd || wanted+=(openssh-server)
kpsewhich IEEEtran.cls >/dev/null 2>&1 || wanted+=(texlive-latex-recommended texlive-fonts-recommended texlive-publishers)
has pdffonts || wanted+=(poppler-utils)
has chromium || wanted+=(chromium)
if [ ${#wanted[@]} != 0 ] && ! install_packages "${wanted[@]}"; then
    say "Could not install ${wanted[*]}."
fi
if [ -z "${ORT_DYLIB_PATH-}" ] && install_python --no-deps onnxruntime; then
    ORT_DYLIB_PATH=$(find "$python_tools" -name 'libonnxruntime.so.*' -print -quit)
    export ORT_DYLIB_PATH
fi
if [ -n "${WATTMATCH_DATA-}" ]; then
    # Cargo runs each package's tests from that package's folder.
    WATTMATCH_DATA=$(cd "$WATTMATCH_DATA" && pwd)
    export WATTMATCH_DATA
fi
cd "$root"
exec cargo test --workspace "${features[@]}" "$@"
