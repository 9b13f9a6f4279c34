# shellcheck shell=bash
# Sourced by the other scripts: finds what is missing, and installs it where it can.

# shellcheck disable=SC2034 # read by the scripts that source this one
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
export PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/sbin:/usr/sbin"

# Cargo's flags for the tests' build. It keeps its objects with those of the release build, and so shares the dependencies,
# but its programs go to target/tests: one with debug assertions must never stand in target/release.
# shellcheck disable=SC2034 # read by the scripts that source this one
test_build=(--config "$root/scripts/test-profile.toml" --config "build.build-dir='$target'" --target-dir "$target/tests")

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }
has_library() { ldconfig -p | grep -F "$1 " >/dev/null; }

# Installs Debian or Ubuntu packages. Fails where it cannot.
install_packages() {
    local sudo=()
    has apt-get || return 1
    if [ "$(id -u)" != 0 ]; then
        has sudo || return 1
        sudo=(sudo)
        # With nobody to type a password, sudo must not wait for one.
        [ -t 0 ] || sudo+=(-n)
    fi
    say "Installing $*${sudo:+ (with sudo)}"
    # One dead source makes the update fail, while the others may still serve.
    "${sudo[@]}" apt-get update -qq >&2 || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Installs those of the named packages that are not there yet.
need_packages() {
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

has_opencl_platform() {
    compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null
}

# A GPU with no platform needs its vendor's ICD file. PoCL would only hide that.
has_gpu() {
    compgen -G '/dev/mali[0-9]*' >/dev/null || compgen -G '/dev/nvidia[0-9]*' >/dev/null ||
        compgen -G '/dev/dri/renderD*' >/dev/null
}

# Installs Python packages under target/python-tools.
python_tools=$root/target/python-tools
install_python() {
    if [ ! -x "$python_tools/bin/pip" ]; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv || return
        python3 -m venv "$python_tools" || return
    fi
    "$python_tools/bin/pip" install --quiet --disable-pip-version-check "$@"
}

need_rust() {
    has cargo && return
    say "wattmatch needs Rust 1.95 or later. Install it from https://rustup.rs and run this again."
    exit 1
}

need_compilers() {
    need_rust
    has cc || install_packages gcc libc6-dev || {
        say "wattmatch needs a C compiler. Install gcc and run this again."
        exit 1
    }
}

# Vectorscan is Hyperscan's port to 64-bit ARM. Other processors have neither.
install_hyperscan() {
    case $(uname -m) in
    x86_64) install_packages libhyperscan5 ;;
    aarch64) install_packages libvectorscan5 ;;
    esac
}

# Gets the machine ready to build the program, and to run its GPU engines and Hyperscan.
set_up() {
    need_compilers
    local wanted=()
    has_library libOpenCL.so.1 || wanted+=(ocl-icd-libopencl1)
    has_opencl_platform || has_gpu || wanted+=(pocl-opencl-icd)
    if [ ${#wanted[@]} != 0 ] && ! install_packages "${wanted[@]}"; then
        say "Could not install ${wanted[*]}. Without OpenCL only the CPU engines run."
    fi
    has_library libhs.so.5 || install_hyperscan || say "Could not install Hyperscan, so the engine hyperscan is unsupported."
    if ! has_opencl_platform && has_gpu; then
        say "There is a GPU but no OpenCL platform; 'wattmatch doctor' says how to register its driver."
    fi
}
