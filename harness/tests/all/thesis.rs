use std::collections::HashSet;

use wattmatch_power::mock::Xu3;
use wattmatch_testing::beside_data;

use crate::support::{Lab, has_opencl};

use chapter::{GPU, HETERO, PARAMETERS, printed};

/// The printed tables, which the program does not export.
#[allow(dead_code)]
#[path = "../../src/studies/thesis/chapter.rs"]
pub mod chapter;

#[test]
fn the_whole_chapter_gives_every_table_and_figure() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    // Far quicker than the board's sensors, or the test would take most of an hour.
    let _board = Xu3::with_period(&lab.path("sys"), 0.01, |_| [1.16, 0.16, 0.14, 0.03]);
    lab.write("few.txt", "GET /\nHost\n|0D 0A|\n");
    let patterns = "--patterns few.txt --patterns synthetic:rules,count=300 --patterns synthetic:rules,count=500";
    lab.ok(&format!(
        "run thesis --scale 0.0002 {patterns} --repeats 1 --min-time 0 --sysfs-root sys --out r"
    ));

    let tables = (1..=12)
        .map(|number| format!("tables/table-5.{number}.csv"))
        .chain(["tables/table-A.1.tex".into(), "tables/table-A.2.md".into()]);
    let figures = ["1", "2", "3a", "3e", "4", "5", "6", "7", "8"]
        .map(|number| format!("plots/figure-5.{number}.svg"));
    for file in tables.chain(figures) {
        assert!(lab.read(&format!("r/{file}")).len() > 100, "{file}");
    }
    let samples = lab.rows("r/samples.csv");
    assert!(samples.iter().all(|row| row["status"] == "ok"));
    let trials = |stage: &str| {
        samples
            .iter()
            .filter(|row| row["stage"] == stage)
            .map(|row| &row["trial_id"])
            .collect::<HashSet<_>>()
            .len()
    };
    assert_eq!(
        [trials("tables"), trials("figures"), trials("traces")],
        [26, 56, 5]
    );
    assert_eq!(lab.json("r/searches.json").as_array().unwrap().len(), 2);
    assert!(
        lab.read("r/tables/table-5.3.md")
            .contains("few: 3 patterns (thesis: Snort HTTP, about 2500)")
    );

    let claims = lab.rows("r/tables/claims.csv");
    assert_eq!(claims.len(), 7);
    for claim in &claims[..6] {
        assert!(
            claim["Verdict"] == "not comparable: other hardware, synthetic data, too few chunks"
                && !claim["Measured"].is_empty(),
            "{claim:?}"
        );
    }
    assert!(lab.read("r/thesis.html").contains("Chalmers"));
}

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
        ["snort-http", "darpa", "raw", "3000", "546"]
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
