"""Passages on the matchers that run on a GPU."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from statistics import geometric_mean, mean

from cpu import EXPRESSIONS, SETS, engine_rows, mean_of_sets
from markdown import digits, span, table
from records import RECORDED, ROOT, Records, Trial, least

ENERGY = "energy_nj_per_byte"
GRID = "h100/dfc-grid"


def row(
    label: str, trials: Sequence[Trial], of: Callable[[Trial], float], count: int = 2
) -> list[str]:
    return [label, *(digits(of(trial), count) for trial in trials)]


def gb_s(trial: Trial) -> float:
    return trial["throughput_mb_s"] / 1e3


def gbit_s(trial: Trial) -> float:
    return 8 * gb_s(trial)


def joules_per_gb(trial: Trial) -> float:
    return trial[ENERGY]


def fastest(records: Records, run: str, engine: str, sets: Sequence[str] = SETS) -> list[Trial]:
    return [least(records.all(run, engine=engine, patterns=name)) for name in sets]


def sieve_gpu(records: Records) -> str:
    run, sets = "h100/gpu-literals", [*SETS, "et-2024-fast"]
    best = fastest(records, run, "sieve-gpu", sets)
    whole = [records.one(run, engine="sieve-gpu", patterns=name, chunk_mb=256) for name in sets]
    bus = records.manifest(run)["machines"][0]["device"]["bus_gb_s"]

    def kernel(trial: Trial) -> float:
        return int(trial.row["bytes"]) / 1e6 / trial["device_kernel_ms"]

    rows = [
        row("Kernel alone, in one chunk, GB/s", whole, kernel),
        row("End to end, GB/s", best, gb_s),
        row(f"Share of the bus's {digits(bus)} GB/s, %", best, lambda t: 100 * gb_s(t) / bus),
        row("The card's energy, J/GB", best, joules_per_gb),
        row("A pass, ms", best, lambda trial: trial["total_ms"]),
        row("Upload, ms", best, lambda trial: trial["device_write_ms"]),
        row("Download, ms", best, lambda trial: trial["device_read_ms"]),
        row("Unpacking into the sink, ms", best, lambda trial: trial["cpu_ms"]),
    ]
    for engine in ("sieve-cpu", "hyperscan"):
        one, many = (
            [records.one(run, engine=engine, patterns=name, threads=threads) for name in sets]
            for threads in (1, 16)
        )
        gains = (digits(a["total_ms"] / b["total_ms"]) for a, b in zip(one, many, strict=True))
        rows += [row(f"`{engine}` on 16 threads, GB/s", many, gb_s), ["Times one thread", *gains]]
    return table(["", *sets], rows)


def gpu_expressions(records: Records) -> str:
    rows, leads = [], []
    for case in EXPRESSIONS:
        run = "h100/gpu-poweren" if case.patterns == "poweren" else "h100/gpu-pcre"
        own, peer, *on_host = (
            records.one(run, engine=engine, patterns=case.patterns, threads=threads)
            for engine, threads in (
                ("sieve-gpu", 16),
                ("hyperscan", 1),
                ("hyperscan", 16),
                ("sieve-cpu", 16),
            )
        )
        ratios = [peer["total_ms"] / trial["total_ms"] for trial in (own, *on_host)]
        leads.append(ratios)
        host_share = digits(100 * own["cpu_ms"] / own["total_ms"], 2)
        rows.append([case.label, digits(own["throughput_mb_s"]), host_share, *map(digits, ratios)])
    means = (f"**{digits(geometric_mean(column))}**" for column in zip(*leads, strict=True))
    rows.append(["Geometric mean", "", "", *means])
    head = ["Patterns", "`sieve-gpu`, MB/s", "Host's share of the time, %", "Times one Hyperscan"]
    return table([*head, "`hyperscan`, 16 threads", "`sieve-cpu`, 16 threads"], rows)


def sieve_gpu_headline(records: Records) -> str:
    best = fastest(records, "h100/gpu-literals", "sieve-gpu")
    return (
        f"On an NVIDIA H100, `sieve-gpu` does [{span(map(gb_s, best))} GB/s]"
        "(docs/results.md#sieve-gpu) on those four sets, transfers included.\n"
        f"The card takes {span(map(joules_per_gb, best))} joules for each GB. "
        f"These are means of {min(records.samples)} samples."
    )


def all_engines(records: Records) -> str:
    run = "h100/literals"
    rows = engine_rows(records, run, 2)
    for engine, cells in rows.items():
        has_energy = records.all(run, engine=engine)[0].row[f"{ENERGY}_mean"]
        cells.append(digits(mean_of_sets(records, run, engine, ENERGY), 2) if has_energy else "")
    return table(["MB/s, end to end", *SETS, "Mean", "Card's J/GB"], rows.values())


def dfc_tuned(records: Records) -> str:
    rows = []
    for engine in ("dfc-gpu", "dfc-hetero"):
        best = fastest(records, "h100/dfc-sweep", engine)
        rows += [row(f"`{engine}`, GB/s", best, gb_s), row("Its J/GB", best, joules_per_gb)]
    return table(["At its fastest", *SETS], rows)


def thesis_pipeline(records: Records) -> str:
    rows = []
    for label, mapped in (("Mapped buffers", "true"), ("Copied buffers", "false")):
        both = (records.one("h100/pipeline", map_memory=mapped, granularity=g) for g in (1, 40))
        fine, coarse = (trial["read_ms"] + trial["cpu_ms"] for trial in both)
        rows.append([label, digits(fine), digits(coarse), digits(fine / coarse, 2)])
    return table(["READ plus CPU, ms", "Granularity 1", "Granularity 40", "Ratio"], rows)


def thesis_mapping(records: Records) -> str:
    start = {"granularity": 1, "memory": "global", "vectorized": "false", "workgroup": 128}
    start |= {"chunk_mb": 10, "overlap": "false"}
    both = (records.one(GRID, map_memory=mapped, **start) for mapped in ("false", "true"))
    copied, mapped = (trial["total_ms"] for trial in both)
    return (
        "With the packed pipeline, mapped buffers make `dfc-gpu` "
        f"{digits(mapped / copied, 2)} times slower on this card."
    )


def greedy(records: Records) -> str:
    program = os.environ.get("WATTMATCH", ROOT / "target" / "release" / "wattmatch")
    records.all(GRID)
    flags = ["--engine", "dfc-gpu", "--json", "--replay", str(RECORDED / GRID / "samples.csv")]
    results = json.loads(subprocess.check_output([program, "search", *flags]))["strategies"]
    rows = [
        [f"`{each['strategy']}`", str(each["trials"]), f"{each['above_the_optimum_percent']:.1f} %"]
        for each in results
    ]
    return table(["Strategy", "Trials", "Above the optimum"], rows)


def repeatability(records: Records) -> str:
    runs = [records.one(f"h100/repeatability-{number}")["energy_j"] for number in range(1, 6)]
    widest = max(abs(joules / mean(runs) - 1) for joules in runs)
    return (
        f"Five separate runs of `sieve-gpu` on snort-http and 256 MB gave {span(runs, 4)} J for a "
        f"pass, all within {100 * widest:.1f} % of their mean."
    )


def packets(records: Records) -> str:
    sizes = [64, 200, 400, 800, 1500]
    usual = {"fetch": 16, "packet_memory": "global", "memory": "global", "overlap": "true"}

    def by_size(engine: str, layout: str = "indexed") -> list[Trial]:
        values = {"engine": engine, "patterns": "snort-http", "layout": layout, **usual}
        names = (f"{size} B packets of traffic" for size in sizes)
        return [records.one("h100/packets", traffic=name, **values) for name in names]

    own = by_size("dfa-gpu")
    rows = [
        row("`dfa-gpu`, kernel alone, Gbit/s", own, lambda trial: trial["kernel_gbit_s"]),
        row("`dfa-gpu`, end to end, Gbit/s", own, gbit_s),
        row("The same with `layout=buckets`", by_size("dfa-gpu", "buckets"), gbit_s),
        row("`hyperscan` on one thread, Gbit/s", by_size("hyperscan"), gbit_s),
        row("The card's µJ for a packet", own, lambda trial: trial["energy_nj_per_packet"] / 1e3),
    ]
    return table(["Bytes in a packet", *(f"{size:,}" for size in sizes)], rows)


def load(records: Records) -> str:
    rates = {"100Mbit": "100 Mbit/s", "1Gbit": "1 Gbit/s", "10Gbit": "10 Gbit/s"}
    rates |= {"75%": "75 % of its limit", "max": "Flat out"}
    engines = ["sieve-gpu", "dfc-gpu"]
    rows = []
    for rate, label in rates.items():
        trials = [records.one("h100/load", engine=engine, rate=rate) for engine in engines]
        if rate == "max":
            label += ": " + " and ".join(digits(gbit_s(trial)) for trial in trials) + " Gbit/s"
        rows.append([label])
        for trial in trials:
            rows[-1].append(digits(trial["power_w"]))
            if rate == "max":
                rows[-1] += ["", ""]
            else:
                rows[-1] += [digits(trial["latency_p99_us"] / 1e3), digits(trial["batch_us"])]
    idle = digits(records.one("h100/load", engine=engines[0], rate="max")["idle_w"], 2)
    rows.append(["No program on the card", *[idle, "", ""] * len(engines)])
    head = [[f"`{engine}`, W", "p99, ms", "µs for a batch"] for engine in engines]
    return table(["Offered load", *head[0], *head[1]], rows)


def automata(records: Records) -> str:
    names = {"hamming": "Hamming", "levenshtein": "Levenshtein", "poweren": "PowerEN"}
    runs = {name: f"h100/nfa-{name}" for name in names}
    rows = []
    for engine, label in (("nfa-cpu", "on one thread"), ("nfa-gpu", "on the H100")):
        trials = [records.one(run, engine=engine) for run in runs.values()]
        rows.append(row(f"`{engine}` {label}", trials, lambda trial: trial["throughput_mb_s"]))
    return table(["MB/s, on ANMLZoo's", *names.values()], rows)


PASSAGES = [
    sieve_gpu,
    gpu_expressions,
    sieve_gpu_headline,
    all_engines,
    dfc_tuned,
    thesis_pipeline,
    thesis_mapping,
    greedy,
    repeatability,
    packets,
    load,
    automata,
]
