#!/usr/bin/env bash
# Takes the runs that the docs quote, and keeps their records under results/recorded/MACHINE.
#
#   WATTMATCH_DATA=FOLDER scripts/record.sh MACHINE RUN...
#
# WATTMATCH names the program, so that a machine without Rust can take part. The same command resumes.
# `iot` needs a program with the classify job, which `scripts/run.sh run classify --dry-run` builds, and what
# scripts/train_classifier.py needs.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
runs='cpu-shootout cpu-long cpu-expressions cpu-literals automata dedup water firewall iot faults grep suricata
      gpu-literals gpu-expressions literals nfa dfc-sweep dfc-grid pipeline packets load repeatability'
if [ $# -lt 2 ]; then
    printf 'usage: %s MACHINE RUN...\nruns: %s\n' "$0" "$runs" >&2
    exit 2
fi
machine=$1
shift
program=$(realpath "${WATTMATCH:-$root/target/release/wattmatch}")
# From here, so that the records name no folder of this machine.
cd "${WATTMATCH_DATA:?name the folder that holds patterns/, traffic/ and automata/}"

take() {
    "$program" run "${@:2}" --machine "$machine" --out "$root/results/recorded/$machine/$1"
}

sets=()
for name in snort-http et-http et-long et-all; do
    sets+=(--patterns "patterns/$name.patterns")
done
web=(--traffic traffic --view payload)
both=("${web[@]}" --traffic 'synthetic:random,size=20MB')
one=(--patterns patterns/snort-http.patterns "${web[@]}")
pcre=(--select pcre --patterns rules/snort2-community.rules --patterns rules/snort3-community.rules
    --patterns rules/et-2024-web_server.rules)
on_cpu=dfc-cpu,dfc-simd,aho-corasick,hyperscan,ffbf,dfa-cpu,sieve-cpu
on_gpu=dfc-gpu,dfc-hetero,dfc-reversed,pfac,dfa-gpu,sieve-gpu

shootout() {
    take "$1" shootout --engine hyperscan,sieve-cpu --repeats 5 --no-energy "${@:2}"
}

# The GPU's part of `shootout` alone: NAME, the sizes of chunk, the threads of sieve-cpu, and flags.
beside_host() {
    local folder
    folder=$(mktemp -d)
    cat >"$folder/$1.toml" <<END
engines = [
    { name = "sieve-gpu", set = { chunk_mb = [$2] } },
    { name = "sieve-cpu", set = { threads = [$3] } },
    { name = "hyperscan", set = { threads = [1, $(nproc)] } },
]
END
    take "$1" "$folder/$1.toml" --min-bytes 256MB "${@:4}"
    rm -r "$folder"
}

# Runs an example beside its files, so that the records name no folder of this machine.
example() {
    local folder
    folder=$(mktemp -d)
    cp "$root/examples/$1"/* "$folder"
    "prepare_$1" "$folder"
    (cd "$folder" && take "$1" experiment.toml "${@:2}")
    rm -r "$folder"
}

prepare_grep() {
    cp words/length-1[05].patterns "$1"
    for _ in {1..50}; do cat words/sherlock.txt; done >"$1/sherlock-50.txt"
}

prepare_suricata() {
    tar -xzOf rules/et-2015.tar.gz --wildcards '*.rules' >"$1/et-2015.rules"
    # Suricata takes one link type at a time.
    mergecap -a -F pcap -w "$1/web.pcap" traffic/{pcap2har-{fhs,pcapr,sajal},pcapplusplus-{4K,650,example,http},try,zeek}*
}

# The flows may not be passed on, so the models that learn from them are not kept either.
iot() {
    local folder models=(--patterns iot --patterns iot-tree.onnx --patterns iot-forest.onnx)
    folder=$(mktemp -d)
    python3 "$root/scripts/train_classifier.py" flows/iot-sentinel-families.csv.gz --out "$folder/iot"
    ln -s "$PWD/traffic" "$folder"
    (
        cd "$folder"
        take classify-iot classify "${models[@]}" --traffic iot/held-out.csv --set threads=1 --repeats 5
        take classify-packets --engine trees,onnxruntime "${models[@]}" --traffic traffic --view packets --set batch=1,20 --repeats 5
    )
    rm -r "$folder"
}

for run in "$@"; do
    case $run in
    cpu-shootout) shootout shootout --engine dfc-cpu "${sets[@]}" "${both[@]}" ;;
    cpu-long)
        shootout shootout-long --patterns rules/et-2024-web_server.rules --patterns patterns/et-2024-fast.patterns \
            --patterns synthetic:rules,count=1 --patterns synthetic:rules,count=200000 "${web[@]}"
        shootout shootout-words --patterns words/length-15.patterns --patterns words/length-10.patterns \
            --traffic words/sherlock.txt --min-bytes 16MB
        ;;
    cpu-expressions)
        shootout shootout-regex --patterns automata/snort.regex "${web[@]}"
        shootout shootout-poweren --patterns automata/poweren.regex --traffic automata/poweren.input
        shootout shootout-pcre "${pcre[@]}" "${web[@]}"
        ;;
    cpu-literals)
        take literals --engine "$on_cpu" "${sets[@]}" "${web[@]}" --repeats 10
        # One pass for each pattern takes too long on the larger sets.
        take boyer-moore --engine boyer-moore,dfc-cpu "${one[@]}" --repeats 1 --warmup 0
        ;;
    literals) take literals --engine "$on_cpu,$on_gpu" "${sets[@]}" "${web[@]}" --repeats 2 ;;
    nfa)
        for name in hamming levenshtein poweren; do
            take "nfa-$name" --engine nfa-cpu,nfa-gpu --patterns "automata/$name.anml" --traffic "automata/$name.input" --repeats 3
        done
        ;;
    automata) take automata automata --engine nfa-cpu ;;
    grep) example grep --patterns length-10.patterns --patterns length-15.patterns --traffic sherlock-50.txt ;;
    suricata) example suricata --patterns et-2015.rules --traffic web.pcap ;;
    water)
        take dedup-water dedup --traffic readings/water.csv.gz --columns counter,avg_rate,inst_rate
        take dedup-water-timed dedup --traffic readings/water.csv.gz --view records --set transport=source-only --set chunk_bytes=64 --set batch=16
        ;;
    iot) iot ;;
    dedup | firewall | faults) take "$run" "$run" ;;
    gpu-literals)
        beside_host gpu-literals 32,256 "1,$(nproc)" "${sets[@]}" --patterns patterns/et-2024-fast.patterns "${web[@]}" --repeats 5
        ;;
    gpu-expressions)
        # One thread of Hyperscan takes up to half a minute for a pass.
        beside_host gpu-pcre 32 "$(nproc)" --patterns automata/snort.regex "${pcre[@]}" "${web[@]}" --repeats 3 --no-energy
        beside_host gpu-poweren 32 "$(nproc)" --patterns automata/poweren.regex --traffic automata/poweren.input --repeats 3 --no-energy
        ;;
    dfc-sweep)
        take dfc-sweep --engine dfc-gpu,dfc-hetero "${sets[@]}" "${web[@]}" --min-bytes 128MB --repeats 2 \
            --set granularity=8,40 --set overlap=false,true
        ;;
    pipeline)
        take pipeline --engine dfc-gpu --patterns patterns/snort-http.patterns --traffic traffic --view raw --min-bytes 100MB \
            --set pipeline=thesis --set map_memory=false,true --set granularity=1,40 --repeats 5 --no-energy
        ;;
    dfc-grid)
        take dfc-grid --engine dfc-gpu "${one[@]}" --repeats 2 --no-energy --min-time 0.02 \
            --set map_memory=false,true --set granularity=1,8,40 --set memory=global,local,texture \
            --set vectorized=false,true --set workgroup=64,128,256 --set chunk_mb=10,25 --set overlap=false,true
        ;;
    packets) take packets packets "${one[@]}" --min-bytes 288MB --repeats 2 ;;
    load)
        take load load --engine sieve-gpu,dfc-gpu --patterns patterns/snort-http.patterns --traffic traffic --min-bytes 128MB \
            --set rate=100Mbit,1Gbit,10Gbit,25%,50%,75%,max --repeats 5
        ;;
    repeatability)
        for number in 1 2 3 4 5; do
            take "repeatability-$number" --engine sieve-gpu "${one[@]}" --min-bytes 256MB --repeats 3
        done
        ;;
    *) echo "unknown run $run; choose from $runs" >&2 && exit 2 ;;
    esac
done
