"""Passages on the matchers that run on a CPU."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import geometric_mean

from markdown import digits, span, table
from records import Records, Trial

HOST, ZEN_2 = "h100", "epyc-zen2"
NAMES = {HOST: "Emerald Rapids", ZEN_2: "Zen 2"}
SETS = ["snort-http", "et-http", "et-long", "et-all"]


@dataclass
class Case:
    """A pair of data sets in one of the runs `shootout*`."""

    label: str
    input: str
    run: str
    patterns: str
    is_random: bool = False

    def trial(
        self, records: Records, machine: str, engine: str, packets: bool = False, **changed: object
    ) -> Trial:
        values = {"threads": 1, "simd": "auto", "gather": "auto", **changed}
        run = f"{machine}/{self.run}"
        (trial,) = (
            trial
            for trial in records.all(run, engine=engine, patterns=self.patterns, **values)
            if (trial.row["view"] == "packets") == packets
            and ("random" in trial.row["traffic"]) == self.is_random
        )
        return trial

    def lead(self, records: Records, machine: str, packets: bool = False) -> float:
        """The speed of sieve-cpu over that of Hyperscan."""
        peer = self.trial(records, machine, "hyperscan", packets)
        return peer["total_ms"] / self.trial(records, machine, "sieve-cpu", packets)["total_ms"]


FOUR_SETS = [
    Case(name, input, "shootout", name, input == "random")
    for name in SETS
    for input in ("captured", "random")
]
OTHER_LITERALS = [
    Case("English words of 15 letters or more", "a novel", "shootout-words", "length-15"),
    Case("Those of 10 or more", "a novel", "shootout-words", "length-10"),
    Case("Emerging Threats 2024, fast patterns", "captured", "shootout-long", "et-2024-fast"),
    Case("Its `web_server` rules", "captured", "shootout-long", "et-2024-web_server"),
    Case("One pattern", "captured", "shootout-long", "synthetic-rules-1"),
    Case("200,000 synthetic patterns", "captured", "shootout-long", "synthetic-rules-200000"),
]
EXPRESSIONS = [
    Case("ANMLZoo's Snort", "captured", "shootout-regex", "snort"),
    Case("ANMLZoo's PowerEN", "its own", "shootout-poweren", "poweren"),
    Case(
        "The `pcre` of Snort 2's community rules", "captured", "shootout-pcre", "snort2-community"
    ),
    Case("Of Snort 3's", "captured", "shootout-pcre", "snort3-community"),
    Case("Of Emerging Threats' `web_server`", "captured", "shootout-pcre", "et-2024-web_server"),
]
COLUMNS = [(machine, packets) for machine in NAMES for packets in (False, True)]


def mean_lead(records: Records, cases: list[Case], machine: str, packets: bool = False) -> float:
    return geometric_mean(case.lead(records, machine, packets) for case in cases)


def leads(records: Records, cases: list[Case], with_mean: bool) -> str:
    head = ["as packets" if packets else NAMES[machine] for machine, packets in COLUMNS]
    rows = [
        [
            case.label,
            case.input,
            digits(case.trial(records, HOST, "sieve-cpu")["throughput_mb_s"]),
            *(f"{case.lead(records, *column):.2f}" for column in COLUMNS),
        ]
        for case in cases
    ]
    if with_mean:
        means = [f"**{mean_lead(records, cases, *column):.2f}**" for column in COLUMNS]
        rows.append(["Geometric mean", "", "", *means])
    return table(["Patterns", "Input", f"MB/s on the {NAMES[HOST]}", *head], rows)


def four_sets(records: Records) -> str:
    return leads(records, FOUR_SETS, with_mean=True)


def other_literals(records: Records) -> str:
    return leads(records, OTHER_LITERALS, with_mean=False)


def expressions(records: Records) -> str:
    return leads(records, EXPRESSIONS, with_mean=True)


def sieve_paths(records: Records) -> str:
    def row(label: str, of: Callable[[Trial], float], over: str, **under: object) -> list[str]:
        """The geometric means of a quantity of the engine `over`, over that of sieve-cpu."""

        def ratio(case: Case, machine: str) -> float:
            own = case.trial(records, machine, "sieve-cpu", False, **under)
            return of(case.trial(records, machine, over)) / of(own)

        means = (geometric_mean(ratio(case, machine) for case in FOUR_SETS) for machine in NAMES)
        return [label, *map(digits, means)]

    def time(trial: Trial) -> float:
        return trial["total_ms"]

    rows = [
        row("AVX2 with no gather, times Hyperscan", time, "hyperscan", simd="avx2", gather="false"),
        row("Portable, times `dfc-cpu`", time, "dfc-cpu", simd="portable"),
        row("Two threads, times one", time, "sieve-cpu", threads=2),
        row("Hyperscan's time to compile, over ours", Trial.compile_s, "hyperscan"),
        row("Hyperscan's tables, over ours", lambda trial: trial["table_bytes"], "hyperscan"),
    ]
    return table(["Geometric mean of those eight", *NAMES.values()], rows)


def sieve_cpu_headline(records: Records) -> str:
    def every(cases: list[Case]) -> str:
        return span(case.lead(records, *column) for case in cases for column in COLUMNS)

    mean = {machine: f"{mean_lead(records, FOUR_SETS, machine):.1f}" for machine in NAMES}
    return (
        f"On one core, our `sieve-cpu` is [{every(FOUR_SETS + OTHER_LITERALS)} times as fast as "
        "Hyperscan](docs/results.md#sieve-cpu-beside-hyperscan) on literals,\n"
        f"and {every(EXPRESSIONS)} times on regular expressions. On four real rule sets the "
        f"geometric mean is {mean[HOST]} on an Intel Emerald Rapids,\n"
        f"which has AVX-512 and fast gathers, and {mean[ZEN_2]} on an AMD Zen 2, which has neither."
    )


def rule_sets(records: Records) -> str:
    run = f"{ZEN_2}/literals"
    rows = [records.one(run, engine="hyperscan", patterns=name).row for name in SETS]
    counts = [f"{records.data_set(run, name)['count']:,}" for name in SETS]
    density = [digits(int(row["matches"]) / int(row["bytes"]), 2) for row in rows]
    label = f"Matches for each byte of the {digits(int(rows[0]['bytes']) / 1e6)} MB of traffic"
    return table(["", *SETS], [["Patterns", *counts], [label, *density]])


def mean_of_sets(records: Records, run: str, engine: str, metric: str) -> float:
    return geometric_mean(records.one(run, engine=engine, patterns=name)[metric] for name in SETS)


def engine_rows(records: Records, run: str, count: int) -> dict[str, list[str]]:
    """For each engine, fastest first: its MB/s on each set and their mean, to `count` digits."""
    engines = {trial.row["engine"] for trial in records.all(run)}
    means = {engine: mean_of_sets(records, run, engine, "throughput_mb_s") for engine in engines}
    rows = {}
    for engine in sorted(engines, key=lambda engine: -means[engine]):
        own = [records.one(run, engine=engine, patterns=name)["throughput_mb_s"] for name in SETS]
        rows[engine] = [f"`{engine}`", *(digits(speed, count) for speed in [*own, means[engine]])]
    return rows


def cpu_engines(records: Records) -> str:
    rows = engine_rows(records, f"{ZEN_2}/literals", 3)
    slowest = records.one(f"{ZEN_2}/boyer-moore", engine="boyer-moore")["throughput_mb_s"]
    rows["boyer-moore"] = ["`boyer-moore`", digits(slowest, 2), "", "", "", ""]
    return table(["MB/s", *SETS, "Geometric mean"], rows.values())


PASSAGES = [
    rule_sets,
    four_sets,
    sieve_paths,
    other_literals,
    expressions,
    cpu_engines,
    sieve_cpu_headline,
]
