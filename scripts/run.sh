#!/usr/bin/env bash
# Installs what is missing, builds wattmatch, and runs it with these arguments: `run quick` if none.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up
case ${1-} in
'') set -- run quick ;;
-h | --help | -V | --version) ;;
-*) set -- run "$@" ;;
esac
exec cargo run --release --manifest-path "$root/Cargo.toml" --package wattmatch "${features[@]}" -- "$@"
