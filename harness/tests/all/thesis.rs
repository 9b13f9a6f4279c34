use std::collections::HashSet;

use serde_json::json;
use wattmatch_testing::{beside_data, has_time};

use crate::support::{Lab, has_opencl, number, root};

use chapter::{GPU, HETERO, PARAMETERS, printed};

/// The printed tables, which the program does not export.
#[allow(dead_code)]
#[path = "../../src/studies/thesis/chapter.rs"]
pub mod chapter;

#[test]
fn only_takes_a_part_and_finds_fetched_data() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    let rules = "alert tcp any any -> any $HTTP_PORTS (content:\"GET\"; nocase; content:\"/x\"; sid:1;)\nalert udp any any -> any 53 (content:\"dns\"; sid:2;)\n";
    lab.write(
        ".cache/wattmatch/datasets/snort2-community/community.rules",
        rules,
    );
    lab.write(
        ".cache/wattmatch/datasets/darpa-2000-inside/a.dump",
        "GET /x get ".repeat(1000),
    );
    let run = "run thesis --scale 0.00001 --repeats 1 --min-time 0 --no-energy --out r";
    lab.ok(&format!("{run} --only table-5.1"));
    let rows = lab.rows("r/samples.csv");
    assert_eq!(rows.len(), 2);
    assert_eq!(
        ["patterns", "traffic", "view", "bytes", "matches"].map(|column| &rows[0][column]),
        ["Snort HTTP", "darpa", "raw", "3000", "546"]
    );
    assert!(
        lab.path("r/tables/table-5.1.md").exists() && !lab.path("r/tables/table-5.2.md").exists()
    );
    lab.ok(&format!("{run} --only 'Table 5.2'"));
    assert_eq!(lab.rows("r/samples.csv").len(), 4);
    assert!(
        lab.path("r/tables/table-5.1.md").exists() && lab.path("r/tables/table-5.2.md").exists()
    );
    lab.fails(&format!("{run} --only 5.13"), 2, &["5.13", "table-5.12"]);
}

#[test]
fn one_source_may_stand_for_every_set() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    let sets = "--patterns synthetic:rules,count=20 --traffic synthetic:http ".repeat(3);
    lab.ok(&format!(
        "run thesis {sets} --only figure-5.1,figure-5.6 --scale 0.00001 --repeats 1 --min-time 0 --no-energy --out r"
    ));
    let rows = lab.rows("r/samples.csv");
    let names = |column| HashSet::<&String>::from_iter(rows.iter().map(|row| &row[column])).len();
    assert_eq!([names("patterns"), names("traffic")], [1, 4]);
    assert!(rows[0]["patterns"].ends_with(" (3)"));
    assert!(lab.path("r/plots/figure-5.6.svg").exists());
}

#[test]
fn another_engine_joins_the_comparisons_and_stays_when_the_run_grows() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    let run = "run thesis --patterns synthetic:rules,count=20 --scale 0.00001 --repeats 1 --min-time 0 --no-energy --out r";
    lab.ok(&format!("{run} --only figure-5.4 --engine sieve-cpu"));
    lab.ok(&format!("{run} --only table-5.1"));
    let figure = lab.read("r/plots/figure-5.4.svg");
    for engine in ["dfc-cpu", "dfc-hetero, packed", "sieve-gpu", "sieve-cpu"] {
        assert!(figure.contains(engine), "{engine}");
    }
    lab.fails(
        &format!("{run} --set granularity=8"),
        2,
        &["fixes its parameters"],
    );
}

#[test]
fn a_run_from_before_the_pipeline_had_a_choice_still_gives_its_tables() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    let stored = root().join("harness/tests/format-1-thesis");
    let read = |name: &str| std::fs::read_to_string(stored.join(name)).unwrap();
    for name in [
        "run.json",
        "samples.csv",
        "phases.csv",
        "power.csv",
        "searches.json",
    ] {
        lab.write(&format!("r/{name}"), read(name));
    }
    assert!(!read("samples.csv").contains("pipeline"));
    lab.ok("report r --format svg");
    for table in std::fs::read_dir(stored.join("tables")).unwrap() {
        let name = format!("tables/{}", table.unwrap().file_name().display());
        assert_eq!(lab.read(&format!("r/{name}")), read(&name));
    }
}

#[test]
fn a_run_with_no_pipeline_column_compares_with_the_packed_pipeline() {
    let lab = Lab::new();
    let manifest = |parameters| json!({"format_version": 2, "parameters": parameters}).to_string();
    lab.write("a/run.json", manifest(json!(["workgroup"])));
    lab.write(
        "a/samples.csv",
        "engine,workgroup,total_ms\ndfc-gpu,64,10\n",
    );
    lab.write("b/run.json", manifest(json!(["workgroup", "pipeline"])));
    let rows = "engine,workgroup,pipeline,total_ms\ndfc-gpu,64,packed,20\ndfc-gpu,64,thesis,70\n";
    lab.write("b/samples.csv", rows);
    lab.ok("compare a b --format svg");
    let pairs = lab.rows("b/compare/tables/compare.csv");
    assert_eq!(
        Vec::from_iter(pairs.iter().map(|row| number(row, "Time B/A"))),
        [2.0]
    );
}

#[test]
fn the_hours_allow_for_large_sets_and_for_cooling() {
    let lab = Lab::new();
    lab.write("sys/class/thermal/thermal_zone0/type", "cpu-thermal\n");
    lab.write("sys/class/thermal/thermal_zone0/temp", "40000\n");
    let most_hours = |count, flags| -> f64 {
        let plan = lab.ok(&format!(
            "run --engine dfc-cpu --patterns synthetic:rules,count={count} --traffic synthetic:random,size=5MB \
             --repeats 10000 --warmup 49 --sysfs-root sys --dry-run {flags}"
        ));
        let (_, rest) = plan.stdout.split_once(" to ").unwrap();
        rest.split(' ').next().unwrap().parse().unwrap()
    };
    // Fifty passes take 10 s at 25 MB/s, and setting up 1 s.
    let seconds = |count, flags| (most_hours(count, flags) * 0.36).round();
    assert_eq!(seconds(2500, ""), 11.0);
    assert_eq!(seconds(10_000, ""), 21.0);
    assert_eq!(seconds(2500, "--cool-to 50"), 21.0);
}

#[test]
fn the_embedded_figures_are_those_of_the_transcribed_tables() {
    let Some(file) = beside_data("thesis-tables.csv") else {
        return;
    };
    let embedded = [GPU, HETERO].into_iter().flat_map(|engine| {
        printed(engine).iter().map(move |row| {
            let case = chapter::Case::of(engine, row);
            let values = PARAMETERS
                .map(|name| case.parameters[name].clone())
                .join(",");
            format!(
                "{engine},{values},{},{}",
                row.ms.map(|ms| ms.to_string()).join(","),
                row.energy
            )
        })
    });
    assert_eq!(
        embedded.collect::<Vec<_>>(),
        std::fs::read_to_string(file)
            .unwrap()
            .lines()
            .skip(1)
            .collect::<Vec<_>>()
    );
}
