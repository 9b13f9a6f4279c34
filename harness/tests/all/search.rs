use serde_json::json;

use crate::support::{Lab, SMALL};
use crate::thesis::chapter::{Case, GPU, HETERO, PARAMETERS, printed};

fn thesis_rows() -> String {
    let mut text = format!("engine,{},total_ms,energy_j\n", PARAMETERS.join(","));
    for engine in [GPU, HETERO] {
        for row in printed(engine) {
            let values: Vec<String> = Case::of(engine, row).parameters.into_values().collect();
            text += &format!(
                "{engine},{},{},{}\n",
                values.join(","),
                row.ms[4],
                row.energy
            );
        }
    }
    text
}

#[test]
fn replaying_the_thesis_picks_what_it_picked() {
    let lab = Lab::new();
    let clean = thesis_rows();
    let mut lines: Vec<&str> = clean.lines().collect();
    lines[1..].reverse();
    let resaved = lines
        .join("\r\n")
        .replace("true", "TRUE")
        .replace("false", "FALSE")
        .replace(',', ";");
    for text in [clean.clone(), resaved] {
        lab.write("t.csv", text);
        for (engine, granularity, chunk_mb, speedup) in
            [(GPU, 40, 25, "3.50"), (HETERO, 8, 10, "1.36")]
        {
            let found = lab
                .ok(&format!("search --engine {engine} --replay t.csv --json"))
                .json();
            let best = json!({"map_memory": true, "granularity": granularity, "memory": "global", "vectorized": false, "workgroup": 128, "chunk_mb": chunk_mb, "overlap": false});
            assert_eq!(found["best"], best);
            assert_eq!(
                format!("{:.2}", found["speedup"].as_f64().unwrap()),
                speedup
            );
        }
        // Granularities 40 and 48 tie at 845.
        let frugal = lab
            .ok("search --engine dfc-gpu --replay t.csv --objective energy --json")
            .json();
        assert_eq!(
            (&frugal["best"]["granularity"], &frugal["best"]["chunk_mb"]),
            (&json!(40), &json!(10))
        );
    }
    let text = lab.ok("search --engine dfc-gpu --replay t.csv").stdout;
    assert!(
        text.contains("step 6: chunk_mb") && text.contains("3.50 times") && text.contains("Pareto"),
        "{text}"
    );
}

#[test]
fn a_full_grid_of_any_engine_judges_the_strategies() {
    let lab = Lab::new();
    lab.write(
        "g.csv",
        "engine,a,b,total_ms\nmine,1,x,100\nmine,2,x,80\nmine,1,y,50\nmine,2,y,90\n",
    );
    let found = lab.ok("search --engine mine --replay g.csv --json").json();
    assert_eq!(found["best"], json!({"a": 2, "b": "x"}));
    assert_eq!(
        (
            &found["strategies"][0]["strategy"],
            found["strategies"][0]["above_the_optimum_percent"]
                .as_f64()
                .unwrap()
                .round()
        ),
        (&json!("greedy"), 60.0)
    );
    assert_eq!(
        lab.ok("search --engine mine --replay g.csv --order b,a --json")
            .json()["best"],
        json!({"a": 1, "b": "y"})
    );
    lab.fails(
        "search --engine mine --replay g.csv --objective edp",
        2,
        &["no energy"],
    );
    lab.write(
        "two.csv",
        "engine,traffic,a,total_ms\nmine,day,1,5\nmine,night,2,4\n",
    );
    lab.fails(
        "search --engine mine --replay two.csv",
        2,
        &["--traffic", "day, night"],
    );
    assert_eq!(
        lab.ok("search --engine mine --replay two.csv --traffic day --json")
            .json()["best"],
        json!({"a": 1})
    );
}

#[test]
fn a_search_resumes_and_its_winner_runs() {
    let lab = Lab::new();
    let search = "search --patterns synthetic:rules,count=20 --traffic synthetic:random,size=2MB --min-time 0 --engine dfc-cpu --set cpus=1000,all --set threads=1,2 --order cpus,threads --repeats 2 --json --out s";
    let found = lab.ok(search).json();
    assert_eq!(found["best"]["cpus"], "all");
    let rows = lab.read("s/samples.csv");
    assert_eq!(lab.ok(search).json()["best"], found["best"]);
    assert_eq!(lab.read("s/samples.csv"), rows);

    lab.ok("run s/best.toml --repeats 1 --out direct");
    lab.write("e.toml", "engines = [{ name = 'dfc-cpu', winner = 's' }]");
    lab.ok(&format!("run e.toml {SMALL} --repeats 1 --out named"));
    for out in ["direct", "named"] {
        let rows = lab.rows(&format!("{out}/samples.csv"));
        assert_eq!(
            (rows.len(), &rows[0]["threads"]),
            (1, &found["best"]["threads"].to_string())
        );
    }
    assert_eq!(lab.rows("direct/samples.csv")[0]["bytes"], "2000000");
}

#[test]
fn an_energy_objective_with_no_sensor_is_refused_before_the_data_is_read() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("bare")).unwrap();
    lab.fails(
        "search --engine dfc-cpu --traffic absent --objective weighted=0.5 --sysfs-root bare",
        2,
        &["needs a sensor"],
    );
    assert!(!lab.path("runs").exists());
}

#[test]
fn a_search_starts_from_a_work_group_that_runs_and_keeps_to_the_packed_pipeline() {
    if !crate::support::has_opencl() {
        return;
    }
    let lab = Lab::new();
    let values = "--set workgroup=1000000,64 --set granularity=1 --set memory=global --set vectorized=false --set chunk_mb=10";
    let said = lab.ok(&format!(
        "search --engine dfc-gpu {values} {SMALL} --repeats 1 --no-energy --no-report --out r"
    ));
    assert!(
        said.stdout
            .contains("started from map_memory=false workgroup=64"),
        "{}",
        said.stdout
    );
    let rows = lab.rows("r/samples.csv");
    assert!(
        rows.iter()
            .any(|row| row["status"] == "ok" && row["map_memory"] == "true")
    );
    assert!(rows.iter().all(|row| row["pipeline"] == "packed"));
}
