use wattmatch_testing::data;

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
fn real_rules_on_real_traffic_give_the_known_totals() {
    let Some(data) = data().filter(|_| has_opencl()) else {
        return;
    };
    let table = std::fs::read_to_string(data.join("expected-matches.tsv")).unwrap();
    let row: Vec<&str> = table.lines().nth(1).unwrap().split('\t').collect();
    for engine in [
        "dfc-cpu",
        "dfc-gpu",
        "dfc-hetero",
        "aho-corasick",
        "hyperscan",
    ] {
        let data = data.display();
        let totals = Lab::new().ok(&format!("scan --json --engine {engine} --patterns '{data}/patterns/{}' --traffic '{data}/traffic'", row[0])).json();
        assert_eq!(
            ["patterns", "bytes", "matches", "end_sum"].map(|key| totals[key].to_string()),
            row[1..],
            "{engine}"
        );
    }
}
