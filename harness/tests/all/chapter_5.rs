//! All of `run thesis`, on a mock board. It mostly sleeps, and this name starts it among the first tests.

use std::collections::{BTreeSet, HashSet};

use wattmatch_power::mock::Xu3;

use crate::support::{Lab, Row, has_opencl};
use crate::thesis::chapter::GPU;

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
        "run thesis --scale 0.0002 {patterns} --repeats 1 --min-time 0 --retakes 0 --no-step-test --sysfs-root sys --out r"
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
        [26, 92, 5]
    );
    let of_table = |row: &&Row| row["stage"] == "tables" && row["engine"] == GPU;
    let values =
        |column| BTreeSet::from_iter(samples.iter().filter(of_table).map(|row| &*row[column]));
    assert_eq!(values("pipeline"), ["thesis"].into());
    assert_eq!(values("chunk_mb"), ["0.002", "0.004", "0.005"].into());
    assert_eq!(
        lab.rows("r/tables/table-5.11.csv")[2]["CHUNK (MB)"],
        "0.005"
    );
    let mut searched = samples
        .iter()
        .filter(|row| row["stage"].starts_with("search"));
    assert!(searched.all(|row| row["pipeline"] == "thesis"));
    let figure = lab.read("r/plots/figure-5.4.svg");
    assert!(figure.contains("dfc-gpu, packed") && figure.contains("sieve-gpu"));
    assert_eq!(lab.json("r/searches.json").as_array().unwrap().len(), 2);
    assert!(
        lab.read("r/tables/table-5.3.md")
            .contains("few has 3 patterns (thesis: Snort HTTP, about 2500)")
    );

    let claims = lab.rows("r/tables/claims.csv");
    assert_eq!(claims.len(), 7);
    for claim in &claims[..6] {
        assert!(
            claim["Verdict"]
                == "not comparable: other hardware, synthetic data, another count of patterns, \
                    another size of traffic, scaled chunks"
                && !claim["Measured"].is_empty(),
            "{claim:?}"
        );
    }
    assert!(lab.read("r/thesis.html").contains("Chalmers"));
}
