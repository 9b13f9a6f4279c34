//! What a report says won, and what it says was done.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use wattmatch_results::{Sample, Status, summarize};

use super::fixture::trial;
use super::*;

/// The share of 400 runs whose findings call the winner sure. All of `configurations` of one engine
/// take `ms`, one of another takes 10 ms, and each has five samples with 5 % of noise.
fn sure_share(configurations: usize, ms: f64) -> f64 {
    let own = (0..configurations).map(|n| (trial("a", "day", &[("n", &n.to_string())]), ms));
    let plan = Plan::new(own.chain([(trial("b", "day", &[]), 10.0)]).collect(), 1);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let sure = (0..400).filter(|_| {
        let mut samples = Vec::new();
        for ((trial, ms), repeat) in plan
            .trials
            .iter()
            .flat_map(|t| (1..=5).map(move |r| (t, r)))
        {
            // Twelve uniform draws add up to a normal one, near enough.
            let normal = (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
            let mut sample = Sample {
                trial: trial.clone(),
                repeat,
                ..Sample::default()
            };
            sample.measured.total_ms = Some(ms * (1.0 + 0.05 * normal));
            samples.push(sample);
        }
        let summaries = summarize(&plan.manifest, &samples);
        !findings(&plan.manifest, &Vec::from_iter(&summaries))[0].contains("noise")
    });
    let share = sure.count() as f64 / 400.0;
    println!("{configurations} configurations at {ms} ms: sure in {share}");
    share
}

#[test]
fn among_59_equals_at_most_one_report_in_twenty_names_a_sure_winner() {
    if wattmatch_testing::has_time() {
        assert!(sure_share(58, 10.0) <= 0.05);
        assert!(sure_share(58, 7.0) >= 0.9);
    }
}

/// Two engines, of which `quick` would win.
fn pair(edit: fn(&mut Sample)) -> Plan {
    let trials = [("quick", 10.0), ("slow", 20.0)].map(|(name, ms)| (trial(name, "day", &[]), ms));
    Plan {
        edit,
        ..Plan::new(trials.into(), 3)
    }
}

fn is_last_of_quick(sample: &Sample) -> bool {
    sample.trial.engine == "quick" && sample.repeat == 3
}

#[test]
fn a_trial_that_crashed_part_way_is_marked_and_does_not_win() {
    let plan = pair(|sample| {
        if is_last_of_quick(sample) {
            sample.status = Status::Crashed;
        }
    });
    let folder = reported(&plan, json!([]));
    let table = read(&folder, "tables/trials.md");
    let row = |engine| table.lines().find(|line| line.contains(engine)).unwrap();
    assert!(row("quick").contains("crashed after sample 2") && !row("quick").contains("**"));
    assert!(row("slow").contains("**"));
    assert!(!read(&folder, "report.html").contains("quick was"));
    assert!(read(&folder, "plots/throughput.svg").contains("*Failed part-way"));
    let bars = rows(folder.path().join("plots/throughput.csv"));
    let bars = bars
        .iter()
        .map(|bar| ["x", "samples", "incomplete"].map(|column| &*bar[column]));
    assert_eq!(
        Vec::from_iter(bars),
        [["slow", "3", "false"], ["quick", "2", "true"]]
    );
}

#[test]
fn a_trial_that_lost_its_meter_wins_on_time_alone() {
    let plan = pair(|sample| {
        if is_last_of_quick(sample) {
            (sample.measured.energy_j, sample.measured.energy_nj_per_byte) = (None, None);
        }
    });
    let folder = reported(&plan, json!([]));
    let page = read(&folder, "report.html");
    assert!(page.contains("quick was fastest") && !page.contains("quick was most frugal"));
    assert!(read(&folder, "tables/trials.tex").contains("energy lost in 1 of 3"));
    assert!(read(&folder, "plots/energy.svg").contains("*Energy lost"));
}

#[test]
fn disturbed_samples_and_an_unfinished_run_are_marked_everywhere() {
    let mut plan = pair(|sample| sample.measured.disturbed = Some(is_last_of_quick(sample)));
    plan.manifest.finished = false;
    let folder = reported(&plan, json!([]));
    for name in [
        "report.html",
        "tables/trials.tex",
        "tables/method.tex",
        "plots/speedup.svg",
    ] {
        let text = read(&folder, name);
        assert!(
            text.contains("Disturbed") && text.contains("unfinished"),
            "{name}"
        );
    }
    assert_eq!(rows(folder.path().join("summary.csv"))[0]["disturbed"], "1");
}

#[test]
fn the_method_has_only_what_was_done() {
    let mut plan = pair(|sample| {
        sample.measured.energy_j = None;
        sample.measured.energy_coverage = wattmatch_results::Coverage::None;
    });
    let method = &mut plan.manifest.method;
    (method.precision, method.cool_to_c, method.cooled_to_c) = (Some(1e-4), Some(50.0), Some(61.0));
    let text = read(&reported(&plan, json!([])), "tables/method.tex");
    for words in [
        "Energy was not measured",
        "0 of 2 configurations reached",
        "at up to 61",
    ] {
        assert!(text.contains(words), "no `{words}` in {text}");
    }
    for words in ["Power was read", "OpenCL", "went on until", "we waited"] {
        assert!(!text.contains(words), "`{words}` in {text}");
    }
}
