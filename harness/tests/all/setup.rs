//! What a sample says of its data and its machine.

use std::io::Write;
use std::process::Stdio;

use wattmatch_testing::{has_program, has_time};

use crate::support::{Lab, SMALL, number};

#[test]
fn a_file_that_changes_during_the_run_is_not_recorded_under_its_old_hash() {
    if !has_program("python3") {
        return;
    }
    // No change gives a match, so only a hash can tell.
    for (file, content, flags) in [
        ("t.bin", "'x' * 2000000", ""),
        ("t.bin", "'x' * 2000000", "--memory-limit 2MB"),
        ("p.txt", "'nettle'", ""),
    ] {
        let lab = Lab::new();
        let change = format!(
            "if len(open('r/samples.csv').readlines()) == 2: open('{file}', 'w').write({content})"
        );
        lab.write_matcher(&change, "");
        lab.write("t.bin", vec![0; 2_000_000]);
        lab.fails(
            &format!("run e.toml --out r {flags}"),
            1,
            &[file, "changed during the run"],
        );
        assert_eq!(lab.samples_on_disk("r"), 1);
    }
}

#[test]
fn a_damaged_answer_in_the_cache_makes_no_engine_wrong() {
    let lab = Lab::new();
    let run = format!("run {SMALL} --engine dfc-cpu --repeats 1 --no-report");
    lab.ok(&run);
    let entry = std::fs::read_dir(lab.path(".cache/wattmatch/answers"))
        .unwrap()
        .next();
    let path = entry.unwrap().unwrap().path();
    let right = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, right.replace("\"matches\":", "\"matches\":1")).unwrap();
    lab.ok(&run);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), right);
}

#[test]
fn streamed_and_held_traffic_are_kept_apart_and_named() {
    let lab = Lab::new();
    let run = "run --engine aho-corasick --patterns synthetic:rules,count=5 --traffic synthetic:random,size=8MB \
               --repeats 1 --min-time 0 --machine m --no-report";
    lab.ok(&format!("{run} --out held"));
    lab.fails(
        &format!("{run} --memory-limit 10MB --out held"),
        2,
        &["held in memory against streamed"],
    );
    lab.ok(&format!("{run} --memory-limit 10MB --out streamed"));
    let compared = lab.ok("compare held streamed --format svg").stdout;
    assert!(
        compared.contains("held in memory in A, streamed in B"),
        "{compared}"
    );
    lab.ok("merge held streamed --out all");
    assert_eq!(lab.rows("all/summary.csv").len(), 2);
    assert!(lab.read("all/tables/method.tex").contains("was streamed"));
}

#[test]
fn other_allowed_cores_are_another_set_up() {
    if !has_program("taskset")
        || !wattmatch_testing::has("two cores", || wattmatch_power::allowed_cpus().len() > 1)
    {
        return;
    }
    let lab = Lab::new();
    let run = format!("run {SMALL} --engine dfc-cpu --repeats 1 --no-report --out r");
    let core = wattmatch_power::allowed_cpus()[0];
    let pinned = format!("-c {core} '{}' {run}", env!("CARGO_BIN_EXE_wattmatch"));
    assert!(
        lab.command_of("taskset", &pinned)
            .output()
            .unwrap()
            .status
            .success()
    );
    lab.fails(&run, 2, &[&format!("Allowed cores: cpu{core} against")]);
}

#[test]
fn names_survive_spaces_and_control_characters() {
    let lab = Lab::new();
    lab.write(" my\trules .txt", "GET\n");
    let run = "run --engine dfc-cpu --patterns ' my\trules .txt' --traffic synthetic:http,size=10kB \
               --repeats 2 --min-time 0 --machine ' board\t1\r' --no-report --out r";
    lab.ok(run);
    lab.ok(run);
    assert_eq!(lab.ok("report r --format svg").stderr, "");
    let [row] = &lab.rows("r/summary.csv")[..] else {
        panic!("one trial")
    };
    assert_eq!(
        ["machine", "patterns", "samples"].map(|key| &*row[key]),
        ["board 1", "my rules", "2"]
    );
    lab.fails("run --machine ' '", 2, &["blank"]);
}

#[test]
fn patterns_come_from_a_pipe() {
    let lab = Lab::new();
    lab.write("t.bin", "a needle, and a needle");
    let run = "run --engine dfc-cpu,ffbf --patterns /dev/stdin --traffic t.bin --repeats 2 --min-time 0 --no-report --out r";
    let mut child = lab
        .command(run)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"needle\n").unwrap();
    assert!(child.wait().unwrap().success());
    assert!(
        lab.rows("r/samples.csv")
            .iter()
            .all(|row| row["matches"] == "2")
    );
    assert_eq!(
        lab.json("r/run.json")["data_sets"][0]["source"],
        "/dev/stdin"
    );
}

#[test]
fn peak_memory_does_not_depend_on_the_other_trials() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    lab.write("small.txt", "needle\n");
    lab.write(
        "large.txt",
        String::from_iter((0..200_000).map(|n| format!("pattern-{n:024}\n"))),
    );
    lab.write("t.bin", [0; 1000]);
    let peak = |out: &str, more: &str| {
        lab.ok(&format!("run --engine dfc-cpu --traffic t.bin --min-time 0 --repeats 3 --patterns small.txt {more} --out {out}"));
        let rows = lab.rows(&format!("{out}/summary.csv"));
        number(
            rows.iter().find(|row| row["patterns"] == "small").unwrap(),
            "peak_memory_mb_mean",
        )
    };
    assert!(peak("both", "--patterns large.txt") < 1.2 * peak("alone", ""));
}

#[test]
fn the_experiment_s_values_win_over_a_search_s() {
    let lab = Lab::new();
    lab.ok(&format!(
        "search {SMALL} --engine dfc-cpu --set threads=1 --repeats 1 --no-report --out s"
    ));
    let run = |out: &str, keys: &str| {
        lab.write(
            "e.toml",
            format!("engines = [{{ name = 'dfc-cpu', winner = 's' }}]\n{keys}"),
        );
        lab.ok(&format!(
            "run e.toml {SMALL} --repeats 1 --no-report --out {out}"
        ));
        let row = &lab.rows(&format!("{out}/samples.csv"))[0];
        ["threads", "untuned"].map(|column| row[column].clone())
    };
    assert_eq!(run("a", ""), ["1", "false"]);
    assert_eq!(run("b", "set.threads = 2"), ["2", "false"]);
}
