use std::io::{BufRead, BufReader};
use std::process::Stdio;

use wattmatch_testing::{data, has_time};

use crate::support::{Lab, has_opencl};

#[test]
fn lists_every_occurrence_in_order() {
    let lab = Lab::new();
    lab.write("p.txt", "aa\nB|00|\tnocase\naa\na\n");
    lab.write("t.bin", b"aaab\0");
    for engine in ["dfc-cpu", "aho-corasick"] {
        let scan = format!("scan --engine {engine} --patterns p.txt --traffic t.bin");
        assert_eq!(lab.ok(&scan).stdout, "2\t1\n0\t2\n2\t2\n0\t3\n2\t3\n1\t5\n");
        let totals = lab.ok(&format!("{scan} --json --repeats 2")).json();
        assert_eq!(
            ["patterns", "bytes", "matches", "end_sum"].map(|key| totals[key].as_u64().unwrap()),
            [3, 5, 6, 16]
        );
    }
    lab.fails(
        "scan --engine dfc-cpu --patterns p.txt --traffic t.bin --set threads=1,2",
        2,
        &["one value"],
    );
}

#[test]
fn dense_matches_are_listed_in_bounded_memory() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    let nested = (1..=100).map(|len| "a".repeat(len) + "\n");
    lab.write("p.txt", String::from_iter(nested));
    // Six million matches come all at once, after a stretch with none. They would add 96 MB to
    // the 40 of the program itself.
    let quiet = 400_000;
    lab.write("t.bin", "b".repeat(quiet) + &"a".repeat(60_000));
    let mut scan = lab
        .command("scan --engine aho-corasick --set threads=2 --patterns p.txt --traffic t.bin")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(scan.stdout.take().unwrap()).lines();
    for len in 1..=1000 {
        for id in 0..len.min(100) {
            let line = lines.next().unwrap().unwrap();
            assert_eq!(line, format!("{id}\t{}", quiet + len));
        }
    }
    // The program has found every match by now, and waits for room in the pipe.
    let status = std::fs::read_to_string(format!("/proc/{}/status", scan.id())).unwrap();
    scan.kill().unwrap();
    scan.wait().unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak_kb: u64 = peak.unwrap().trim_end_matches("kB").trim().parse().unwrap();
    assert!(peak_kb < 110_000, "{peak_kb} kB");
}

#[test]
fn the_list_does_not_show_where_the_traffic_was_cut() {
    let lab = Lab::new();
    // The last newline is alone in the second piece, and `$` is judged only after it.
    lab.write("p.regex", "a$\na\n");
    lab.write("t.bin", "b".repeat(4095) + "a\n");
    let scan = "scan --engine dfa-cpu --patterns p.regex --traffic t.bin";
    assert_eq!(lab.ok(scan).stdout, "0\t4096\n1\t4096\n");
}

#[test]
fn real_rules_on_real_traffic_give_the_known_totals() {
    let Some(data) = data().filter(|_| has_opencl()) else {
        return;
    };
    let table = std::fs::read_to_string(data.join("with-icmp/expected-matches.tsv")).unwrap();
    let row: Vec<&str> = table.lines().nth(1).unwrap().split('\t').collect();
    for engine in [
        "dfc-cpu",
        "dfc-gpu",
        "dfc-hetero",
        "aho-corasick",
        "hyperscan",
    ] {
        let data = data.display();
        let totals = Lab::new().ok(&format!("scan --json --engine {engine} --patterns '{data}/patterns/{}' --traffic '{data}/traffic' --view payload", row[0])).json();
        assert_eq!(
            ["patterns", "bytes", "matches", "end_sum"].map(|key| totals[key].to_string()),
            row[1..],
            "{engine}"
        );
    }
}
