//! Engines at an offered rate. What the percentiles are is tested on a fake clock, beside the pacer.

use wattmatch_testing::{has_program, has_time};

use crate::support::{Lab, Row, SMALL, has_opencl, number};

fn row<'a>(rows: &'a [Row], engine: &str, rate: &str) -> &'a Row {
    rows.iter()
        .find(|row| row["engine"] == engine && row["rate"] == rate)
        .unwrap_or_else(|| panic!("no {engine} at {rate}"))
}

#[test]
fn a_slow_rate_takes_a_prefix_and_a_rate_beyond_the_engine_never_wins() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    let out = lab.ok(&format!("run --engine dfc-cpu,aho-corasick {SMALL} --repeats 1 --set 'rate=max,1 Mbit/s,20Mbit,1Tbit' --set batch_ms=2,3 --out r"));
    let rows = lab.rows("r/samples.csv");
    assert_eq!(rows.len(), 2 * (1 + 3 * 2), "flat out there is no batch_ms");
    let [flat_out, slow, quick, beyond] =
        ["max", "1Mbit", "20Mbit", "1Tbit"].map(|rate| row(&rows, "dfc-cpu", rate));
    assert_eq!(
        [flat_out, beyond].map(|row| &*row["kept_up"]),
        ["", "false"]
    );
    assert!(
        (62_500.0..65_000.0).contains(&number(slow, "bytes")),
        "half a second's worth"
    );
    assert!(
        number(slow, "matches") < number(flat_out, "matches")
            && quick["matches"] == flat_out["matches"]
    );
    assert_eq!(
        slow["matches"],
        row(&rows, "aho-corasick", "1Mbit")["matches"]
    );
    assert!(
        (number(quick, "offered_mbit_s") - 20.0).abs() < 1e-3
            && number(quick, "throughput_mb_s") <= 2.5
    );
    assert!(
        number(quick, "latency_max_us") >= 2000.0
            && number(quick, "latency_p50_us") <= number(quick, "latency_p99_us")
    );
    assert!(
        out.stdout.contains("Only a prefix") && out.stdout.contains("did not keep up"),
        "{}",
        out.stdout
    );
    assert!(
        lab.read("r/report.html")
            .contains("On rate=1Tbit: No trial kept up")
    );
    assert!(lab.path("r/plots/load-latency.svg").exists());
    lab.fails("search --engine dfc-cpu --replay r", 2, &["one rate"]);
    let none = lab.run("search --engine dfc-cpu --replay r --set rate=1Tbit");
    assert!(
        none.code == Some(1) && none.stdout.contains("does not keep up"),
        "{}",
        none.stdout
    );
}

#[test]
fn every_engine_gives_the_right_answer_in_small_batches() {
    if !has_time() || !has_opencl() {
        return;
    }
    let lab = Lab::new();
    let paced = "--repeats 1 --set rate=3Mbit --set arrivals=poisson --no-report";
    let literals = "sieve-cpu,sieve-gpu,dfc-gpu,dfc-hetero,dfc-reversed,pfac,ffbf,dfa-cpu,dfa-gpu";
    lab.ok(&format!("run --engine {literals} {SMALL} {paced} --out a"));
    lab.ok(&format!("run automata --engine nfa-cpu,nfa-gpu --patterns synthetic:exact --traffic synthetic:records,size=200kB --packet-bytes 700 --retakes 0 --no-estimate {paced} --out b"));
    for rows in ["a", "b"].map(|out| lab.rows(&format!("{out}/samples.csv"))) {
        assert!(
            rows.iter()
                .all(|row| row["status"] == "ok" && row["matches"] == rows[0]["matches"]),
            "{rows:?}"
        );
    }
}

#[test]
fn traffic_that_does_not_fit_is_paced_from_its_start() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    let run = "run --engine dfc-cpu --patterns synthetic:rules,count=50 --traffic synthetic:http,size=20MB --repeats 1 --retakes 0 --set rate=10Mbit --no-report";
    lab.ok(&format!("{run} --out held"));
    lab.ok(&format!("{run} --memory-limit 16MB --out streamed"));
    let [held, streamed] =
        ["held", "streamed"].map(|out| lab.rows(&format!("{out}/samples.csv")).remove(0));
    assert_eq!(
        (&*streamed["status"], &streamed["matches"]),
        ("ok", &held["matches"])
    );
}

#[test]
fn a_matcher_that_is_wrong_only_in_small_batches_is_wrong() {
    if !has_time() || !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write_matcher("", "");
    let lies = "if words[0] == b'match' and size < 500: sys.stdout.buffer.write(b'matches 1\\n' + bytes([0] * 4 + [1] + [0] * 3))\n    ok()\n";
    let program = lab.read("m.py").replace(
        "    words = line.split()\n",
        "    words = line.split()\n    if words[0] == b'load': size = int(words[1])\n",
    );
    lab.write(
        "m.py",
        format!("{}{lies}", program.trim_end().trim_end_matches("ok()")),
    );
    assert_eq!(
        lab.run("run e.toml --packet-bytes 100 --repeats 1 --set rate=max,100pps --out r")
            .code,
        Some(1)
    );
    let rows = lab.rows("r/samples.csv");
    assert_eq!(
        ["max", "100pps"].map(|rate| &*row(&rows, "mine", rate)["status"]),
        ["ok", "wrong"]
    );
}

#[test]
fn the_firewall_is_paced_in_packets_or_in_bits() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    lab.ok("run --engine flow-tuned,rules-only --traffic synthetic:flows,count=100,packets=9000,ipv6=0.3 --repeats 1 --retakes 0 --set rate=10kpps,5.12Mbit,max,capture --out r");
    let rows = lab.rows("r/samples.csv");
    let [packets, bits, flat_out] =
        ["10kpps", "5.12Mbit", "max"].map(|rate| row(&rows, "flow-tuned", rate));
    assert!(
        (number(packets, "offered_mbit_s") - 5.12).abs() < 1e-3
            && number(packets, "packets_per_s") <= 10_000.0
    );
    assert!((number(packets, "matches") - number(bits, "matches")).abs() <= 1.0);
    assert_eq!(
        packets["matches"],
        row(&rows, "rules-only", "10kpps")["matches"]
    );
    assert_eq!(packets["fast_path_share"], flat_out["fast_path_share"]);
    assert!(row(&rows, "flow-tuned", "capture")["reason"].contains("no times of their own"));
}

#[test]
fn what_cannot_be_paced_says_why() {
    let lab = Lab::new();
    lab.fails(
        "run --engine dfc-cpu --set rate=100MB/s",
        2,
        &["no value of `rate`"],
    );
    lab.fails(
        "run --engine dfc-cpu --set batch_ms=2",
        2,
        &["no effect without a `rate`"],
    );
    lab.fails("run --engine dd --set rate=1Mbit", 2, &["takes no packets"]);
    lab.fails(
        "scan --engine dfc-cpu --patterns synthetic:rules --traffic synthetic:http --set rate=1Mbit",
        2,
        &["scan takes no `rate`"],
    );
    lab.fails(
        "search --engine dfc-cpu --max-latency-ms 5",
        2,
        &["--set rate=100Mbit"],
    );
    lab.fails(
        "search --engine dfc-cpu --set rate=40%",
        2,
        &["another load"],
    );
    let raw = lab.ok(&format!(
        "run --engine dfc-cpu {SMALL} --view raw --set rate=1Mbit --no-report"
    ));
    assert!(raw.stdout.contains("--packet-bytes"), "{}", raw.stdout);
}

#[test]
fn an_engine_that_declares_a_rate_or_a_governor_keeps_it() {
    if !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write_matcher(
        "assert 'rate=10%' in sys.argv and 'governor=all' in sys.argv",
        "",
    );
    lab.write(
        "e.toml",
        lab.read("e.toml") + "parameters = { rate = '10%', governor = 'all', power_w = 3 }\n",
    );
    assert!(
        lab.ok("run e.toml --out r")
            .stdout
            .contains("Time and energy of one pass")
    );
    let rows = lab.rows("r/samples.csv");
    assert_eq!(
        ["status", "kept_up", "power_w"].map(|column| &*rows[0][column]),
        ["ok", "", "3"]
    );
}
