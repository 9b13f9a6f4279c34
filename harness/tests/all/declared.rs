//! What engines and jobs declare reaches the records, and every report and command follows it.

use serde_json::json;
use wattmatch_testing::has_program;

use crate::support::{Lab, SMALL, text};

/// Words that look like a number, a date and a switch.
const WORDS: [&str; 5] = ["3.10", "3.1", "2024-01-15", "TRUE", "007"];

/// Takes from a run's manifest all that format 1 did not have.
fn downgrade(lab: &Lab, run: &str) {
    let path = format!("{run}/run.json");
    let mut manifest = lab.json(&path);
    let keys = manifest.as_object_mut().unwrap();
    let metrics = keys.remove("metrics").unwrap();
    let names = metrics
        .as_array()
        .unwrap()
        .iter()
        .map(|m| m["name"].clone());
    keys.insert("figures".into(), names.collect());
    keys.insert("format_version".into(), 1.into());
    keys.retain(|key, _| !["job", "engines", "caveats"].contains(&key.as_str()));
    for set in keys["data_sets"].as_array_mut().unwrap() {
        let keys = set.as_object_mut().unwrap();
        keys.retain(|key, _| key != "label" && key != "count_unit");
    }
    lab.write(&path, manifest.to_string());
}

#[test]
fn a_word_stays_a_word_in_every_output_and_in_format_1() {
    if !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write("matcher.py", text("examples/python/matcher.py"));
    lab.write(
        "e.toml",
        format!("[[own]]\nname = 'mine'\ncommand = ['python3', 'matcher.py']\nparameters = {{ batch = 64, version = {WORDS:?} }}"),
    );
    let run = "run e.toml --patterns synthetic:rules,count=5 --traffic synthetic:http,size=2kB --min-time 0 --repeats 1 --out r";
    lab.ok(run);
    let mut expected = WORDS;
    expected.sort_unstable();
    let sorted = |mut words: Vec<String>| {
        words.sort();
        words
    };
    let column = |path: &str, name: &str| {
        sorted(lab.rows(path).iter().map(|row| row[name].clone()).collect())
    };
    for is_old in [false, true] {
        if is_old {
            downgrade(&lab, "r");
        }
        lab.ok("report r --format svg --name one --x version --filter version=3.10");
        assert_eq!(column("r/summary.csv", "version"), expected);
        assert_eq!(column("r/tables/trials.csv", "version"), expected);
        assert_eq!(column("r/plots/throughput-by-version.csv", "x"), expected);
        assert_eq!(column("r/plots/one.csv", "x"), ["3.10"]);

        lab.ok("merge r --out merged");
        assert_eq!(column("merged/samples.csv", "version"), expected);
        let ranking = lab.ok("recommend r --json").json()["jobs"][0]["ranking"].take();
        let word = |choice: &serde_json::Value| {
            choice["parameters"]["version"].as_str().unwrap().to_owned()
        };
        assert_eq!(
            sorted(ranking.as_array().unwrap().iter().map(word).collect()),
            expected
        );
        let found = lab
            .ok("search --engine mine --replay r --set version=007 --json")
            .json();
        assert_eq!(
            found["best"],
            json!({"batch": 64, "version": "007", "cpus": found["best"]["cpus"]})
        );

        let rows = lab.read("r/samples.csv");
        lab.ok(run);
        assert_eq!(lab.read("r/samples.csv"), rows);
    }
}

#[test]
fn a_run_of_format_1_resumes_and_is_then_of_the_present_format() {
    let lab = Lab::new();
    let run = format!("run --engine ffbf,dfc-cpu {SMALL} --repeats 2 --no-report --out r");
    lab.ok(&run);
    let whole = lab.json("r/run.json");
    assert_eq!(whole["caveats"][0], "synthetic-data");
    downgrade(&lab, "r");
    let rows = lab.read("r/samples.csv");
    let kept: String = rows.split_inclusive('\n').take(3).collect();
    lab.write("r/samples.csv", &kept);
    lab.ok(&run);
    assert!(lab.read("r/samples.csv").starts_with(&kept));
    assert_eq!(lab.rows("r/samples.csv").len(), 4);
    assert_eq!(lab.json("r/run.json"), whole);
}

#[test]
fn a_firewall_is_reported_in_packets_and_rules() {
    let lab = Lab::new();
    let data = "--patterns synthetic:acl,count=7 --traffic synthetic:flows,count=50,packets=400";
    let shown = lab.ok(&format!(
        "run --engine flow-tuned,rules-only {data} --repeats 1 --min-time 0 --out r"
    ));
    assert!(shown.stdout.contains("Packet rate (packets/s)") && !shown.stdout.contains("MB/s"));
    let metrics = lab.json("r/run.json")["metrics"].take();
    let rate = json!({"name": "packets_per_s", "label": "Packet rate", "unit": "packets/s", "direction": "higher"});
    assert!(metrics.as_array().unwrap().contains(&rate), "{metrics}");

    let method = lab.read("r/tables/method.tex");
    assert!(
        method.contains("(7 rules,") && method.contains("(400 packets,"),
        "{method}"
    );
    assert!(!method.contains("patterns"), "{method}");
    assert_eq!(
        lab.rows("r/plots/throughput.csv")[0]["quantity"],
        "Packet rate (packets/s)"
    );
    let page = lab.read("r/report.html");
    assert!(page.contains(" packets/s: ") && page.contains("Synthetic rules and traffic "));
}

#[test]
fn packets_are_not_called_patterns() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "engine = 'dfc-cpu'\ndata = [{ packet_bytes = 1000 }]",
    );
    lab.ok(&format!("run e.toml {SMALL} --repeats 1 --out r"));
    let method = lab.read("r/tables/method.tex");
    assert!(
        method.contains("(200 patterns,") && method.contains("(300 packets,"),
        "{method}"
    );
}

#[test]
fn the_keys_of_a_search_do_not_depend_on_its_objective() {
    let lab = Lab::new();
    lab.write(
        "g.csv",
        "engine,a,total_ms,energy_j\nmine,1,100,2\nmine,2,80,3\n",
    );
    for objective in ["time", "edp", "weighted=0.5"] {
        let found = lab
            .ok(&format!(
                "search --engine mine --replay g.csv --objective {objective} --json"
            ))
            .json();
        let keys = |list: &str| Vec::from_iter(found[list][0].as_object().unwrap().keys());
        assert_eq!(keys("pareto"), ["configuration", "time_ms", "energy_j"]);
        assert_eq!(
            keys("strategies"),
            ["strategy", "trials", "cost", "above_the_optimum_percent"]
        );
    }
}
