"""Passages on the circuits, on whole programs, and on the jobs other than matching."""

from cpu import ZEN_2
from markdown import digits, table, with_best
from records import Records, Trial, least


def circuits(records: Records) -> str:
    names = ["arm", "brill", "exact", "gappy", "motomata"]
    sets = [records.data_set(f"{ZEN_2}/automata", f"synthetic-{name}") for name in names]
    labels = {"luts": "LUTs", "registers": "Registers"}
    labels["mhz"] = "MHz, and so MB/s while the queue keeps up"
    rows = [
        [label, *(f"{data['estimates'][f'ice40_{key}']:,.0f}" for data in sets)]
        for key, label in labels.items()
    ]
    return table(["With the queue", *names], rows)


def grep(records: Records) -> str:
    sets = {"length-15": "Words of 15 letters or more", "length-10": "Of 10 or more"}
    rows = []
    for engine, label in (("grep", "GNU grep 3.8"), ("ripgrep", "ripgrep 13.0.0, with `--mmap`")):
        own = (
            records.one(f"{ZEN_2}/grep", engine=engine, patterns=s, mapping="mmap") for s in sets
        )
        rows.append([label, *(digits(trial["total_ms"]) for trial in own)])
    return table(["ms for 50 copies of a novel", *sets.values()], rows)


def suricata(records: Records) -> str:
    matchers = ["ac", "ac-ks", "hs"]

    def row(label: str, metric: str, threads: int = 1, count: int = 2) -> list[str]:
        values = [{"mpm-algo": matcher, "threads": threads} for matcher in matchers]
        trials = [records.one(f"{ZEN_2}/suricata", **own) for own in values]
        return [label, *(digits(trial[metric], count) for trial in trials)]

    rows = [
        row("One thread, ms", "total_ms"),
        row("Two threads, ms", "total_ms", threads=2),
        row("Start-up on one thread, ms", "start_up_ms"),
        row("Peak memory on one thread, MB", "peak_memory_mb"),
        row("Alerts", "alerts", count=3),
    ]
    return table(["Suricata 7.0.10", *(f"`{matcher}`" for matcher in matchers)], rows)


def compression(records: Records) -> str:
    engines = ["dd", "gd-vanilla", "gd-reduced", "gd-dual", "deflate", "zstd", "lzw"]
    rows = []
    for data, chunk in (
        ("codewords", 256),
        ("codewords", 4096),
        ("readings", 64),
        ("readings", 256),
    ):
        values = {"traffic": f"synthetic {data}", "chunk_bytes": chunk, "transport": "local"}
        trials = [records.one(f"{ZEN_2}/dedup", engine=engine, **values) for engine in engines]
        ratios = [trial.peek("compression_ratio") for trial in trials]
        cells = with_best([f"{ratio:.2f}" for ratio in ratios], ratios, max(ratios))
        rows.append([f"{data.capitalize()}, {chunk:,}-byte chunks", *cells])
    return table(["Compression ratio", *(f"`{engine}`" for engine in engines)], rows)


def readings(records: Records) -> str:
    schemes = [(f"`{name}`", name, "") for name in ("deflate", "zstd", "lzw", "dd")]
    schemes += [
        (f"GD, `{name}`", "gd-vanilla", name) for name in ("reed-solomon", "fields", "hamming")
    ]
    schemes.append(("`raw`", "raw", ""))

    def best(run: str, engine: str, transform: str, batch: int) -> Trial:
        values = {"engine": engine, "transform": transform, "batch": batch, "sources": 1}
        trials = records.all(
            f"{ZEN_2}/{run}", transport="source-only", fingerprint_bytes=8, **values
        )
        return least(trials, "sent_bytes")

    rows = []
    for label, engine, transform in schemes:
        columns = [("dedup-water", 1), ("dedup-water", 16), ("dedup-water-timed", 16)]
        trials = [best(run, engine, transform, batch) for run, batch in columns]
        bits = [f"{8 * trial['sent_bytes'] / trial['readings']:.1f}" for trial in trials]
        rows.append([label, *bits, digits(1e6 * trials[1]["total_ms"] / trials[1]["readings"], 2)])
    head = [
        "Bits sent, 64-byte packets",
        "1,024-byte packets",
        "The same, with each reading's time",
    ]
    return table(["For each reading", *head, "ns, 1,024-byte packets"], rows)


def firewall(records: Records) -> str:
    flows = ["1k", "10k", "100k", "1M", "10M"]
    rows = []
    for engine in ("flow-tuned", "flow-hashmap", "flow-chained", "rules-only"):
        names = (f"synthetic {count} flows" for count in flows)
        trials = (records.one(f"{ZEN_2}/firewall", engine=engine, traffic=name) for name in names)
        rows.append([f"`{engine}`", *(digits(t["packets_per_s"] / 1e6, 2) for t in trials)])
    return table(["Million packets/s, with flows:", *flows], rows)


def classifiers(records: Records) -> str:
    run = "epyc-zen5/classify-iot"
    engines = ["trees", "onnxruntime", "tract"]
    models = [("Decision tree", "iot-tree", "f32"), ("Random forest", "iot-forest", "f32")]
    models += [(f"Network, `{bits}`", "iot", bits) for bits in ("f32", "f16", "dynamic", "int8")]
    rows = []
    for label, model, precision in models:
        values = {"patterns": model, "precision": precision, "batch": 20}
        size = digits(records.all(run, **values)[0].peek("model_bytes") / 1e3)
        trials = [records.all(run, engine=engine, **values) for engine in engines]
        times = [digits(own[0]["us_per_inference"], 2) if own else "" for own in trials]
        rows.append([label, size, *times])
    return table(["µs for each flow", "File, kB", *(f"`{engine}`" for engine in engines)], rows)


def packets_to_classes(records: Records) -> str:
    rows = []
    for label, engine, model, batch in (
        ("The tree, in `trees`", "trees", "iot-tree", 1),
        ("The forest, in `trees`", "trees", "iot-forest", 1),
        ("The network in `onnxruntime`, a flow at a time", "onnxruntime", "iot", 1),
        ("The same in batches of 20, which name flows later", "onnxruntime", "iot", 20),
    ):
        trial = records.one(
            "epyc-zen5/classify-packets", engine=engine, patterns=model, batch=batch
        )
        share = f"{100 * trial['fast_path_share']:.0f} %"
        rows.append([label, digits(trial["us_per_packet"], 2), share])
    return table(["From packets to classes", "µs for a packet", "On the fast path"], rows)


def faults(records: Records) -> str:
    usual = {"mtbf_ms": 75, "interval_ms": 20, "damage": "none"}
    usual |= {"redundancy": "false", "flip_rate": 0}

    def both(checkpoint: str, **changed: object) -> list[Trial]:
        values = {**usual, "checkpoint": checkpoint, **changed}
        names = ("synthetic points", "synthetic packets")
        return [records.one(f"{ZEN_2}/faults", traffic=name, **values) for name in names]

    times = {
        "No kills": both("none", mtbf_ms=0),
        "No checkpoints": both("none"),
        **{f"Full, every {ms} ms": both("full", interval_ms=ms) for ms in (2, 10, 80)},
        "Incremental, every 20 ms": both("incremental"),
        "The same, with a torn file at each kill": both("incremental", damage="torn"),
        "With a partner and a lost folder": both("incremental", damage="lost", storage="partner"),
        "Erasure-coded, with a lost folder": both("incremental", damage="lost", storage="erasure"),
        "Redundancy, with no kills": both("none", mtbf_ms=0, redundancy="true"),
    }
    rows = [[label, *(digits(t["total_ms"]) for t in trials)] for label, trials in times.items()]
    flipped = both("none", mtbf_ms=0, redundancy="true", flip_rate=0.01)
    for label, metric in (("it caught", "caught_share"), ("changed no output", "harmless_share")):
        shares = [f"{100 * trial.peek(metric):.0f} %" for trial in flipped]
        rows.append([f"Bit flips that {label}", *shares])
    return table(["ms for a pass", "k-means", "Scan of 96 MB"], rows)


PASSAGES = [
    circuits,
    grep,
    suricata,
    compression,
    readings,
    firewall,
    classifiers,
    packets_to_classes,
    faults,
]
