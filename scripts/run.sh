#!/usr/bin/env bash
# Installs what is missing, builds wattmatch, and runs it with these arguments: `run quick` if none.
# The classify job is built when the arguments first need it, and is kept from then on.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

# Whether these arguments name the classify job or one of its engines, themselves or in an experiment file.
needs_onnx() {
    local name='(classify|tract|onnxruntime|trees)' word flag=
    case $1 in run | search | fleet) shift ;; *) return 1 ;; esac
    for word in "$@"; do
        if [[ $word == --*=* ]]; then
            flag=${word%%=*} word=${word#*=}
        fi
        case $flag in
        # A data set, a folder or a machine may have any name.
        --patterns | --traffic | --arguments | --out | --machine | --pool | --hosts | --remote-dir) ;;
        *)
            [[ ,${word,,}, =~ ,\ *$name\ *, ]] && return
            [ -f "$word" ] && grep -qiE -- "^[^#]*[\"']${name}[\"']" "$word" && return
            ;;
        esac
        flag=$word
    done
    return 1
}

set_up
case ${1-} in
'') set -- run quick ;;
-h | --help | -V | --version) ;;
-*) set -- run "$@" ;;
esac
build=(--release --manifest-path "$root/Cargo.toml" --package wattmatch)
with_onnx=$target/release/.with-onnx
if [ -e "$with_onnx" ]; then
    build+=(--features onnx)
elif needs_onnx "$@"; then
    say "Building the classify job, which takes longer than all the rest."
    build+=(--features onnx)
    cargo build "${build[@]}"
    touch "$with_onnx"
fi
exec cargo run "${build[@]}" -- "$@"
