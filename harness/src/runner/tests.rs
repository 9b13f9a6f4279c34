use std::collections::BTreeSet;

use wattmatch_results::{Caveat, Run, Status};

use super::fakes::Behaviour::{Fails, IsCrowdedOut, IsInterrupted, IsStopped, SeesGovernor, Takes};
use super::fakes::Machine;
use crate::fault::Interrupted;

const THREE: &str = "engines = ['dfc-cpu', 'ffbf', 'sieve-cpu']\n";

fn statuses(run: &Run, engine: &str) -> Vec<Status> {
    let own = run
        .samples
        .iter()
        .filter(|sample| sample.trial.engine == engine);
    own.map(|sample| sample.status).collect()
}

#[test]
fn each_round_takes_every_trial_once_in_an_order_that_the_seed_decides() {
    let order = |seed| {
        let machine = Machine::new(|_, _| Takes(10.0));
        machine
            .sweep(&format!("{THREE}repeats = 8\nseed = {seed}"))
            .unwrap();
        machine.order()
    };
    let first = order(1);
    assert_eq!(first.len(), 24);
    assert!(
        first
            .chunks(3)
            .all(|round| BTreeSet::from_iter(round).len() == 3)
    );
    assert!(BTreeSet::from_iter(first.chunks(3)).len() > 2);
    assert_eq!(order(1), first);
    assert_ne!(order(2), first);
}

#[test]
fn trials_on_one_traffic_set_go_together() {
    let machine = Machine::new(|_, _| Takes(10.0));
    machine
        .sweep(&format!("{THREE}repeats = 2\ntraffic = ['day', 'night']"))
        .unwrap();
    let asked = machine.asked.take().into_iter().map(|asked| asked.traffic);
    assert_eq!(Vec::from_iter(asked), [["day"; 6], ["night"; 6]].concat());
}

#[test]
fn a_sample_has_the_rates_of_its_time() {
    let run = Machine::new(|_, _| Takes(8.0))
        .sweep("engine = 'flow-tuned'\nrepeats = 1")
        .unwrap();
    let sample = &run.samples[0];
    assert_eq!(sample.measured.throughput_mb_s, Some(250.0));
    assert_eq!(sample.metrics["packets_per_s"], 125_000.0);
    assert_eq!(sample.measured.energy_j, None);
    assert_eq!(sample.measured.energy_reason, "no power sensor");
}

#[test]
fn a_sample_starts_as_soon_as_the_machine_is_cool() {
    let machine = Machine::new(|_, _| Takes(0.0));
    let run = machine
        .sweep("engine = 'ffbf'\nrepeats = 3\nmin_time_s = 0\ncool_to_c = 45")
        .unwrap();
    let starts = machine
        .asked
        .take()
        .into_iter()
        .map(|asked| (asked.at_s, asked.celsius));
    assert_eq!(
        Vec::from_iter(starts),
        [(1000.0, 40.0), (1005.0, 45.0), (1015.0, 45.0)]
    );
    assert_eq!(run.manifest.method.cool_to_c, Some(45.0));
    assert_eq!(run.manifest.warnings, [""; 0]);
}

#[test]
fn in_a_warm_room_the_long_wait_happens_once() {
    let machine = Machine::new(|_, _| Takes(0.0));
    machine.room_c.set(48.0);
    let run = machine
        .sweep("engine = 'ffbf'\nrepeats = 4\nmin_time_s = 0\ncool_to_c = 45")
        .unwrap();
    let starts = machine.asked.take().into_iter().map(|asked| asked.at_s);
    assert_eq!(Vec::from_iter(starts), [1000.0, 1120.0, 1129.0, 1139.0]);
    let [warning] = &run.manifest.warnings[..] else {
        panic!("{:?}", run.manifest.warnings)
    };
    assert!(warning.contains("start at up to 49 °C"), "{warning}");
    assert_eq!(run.manifest.method.cooled_to_c, Some(49.0));
}

#[test]
fn precision_takes_more_of_a_noisy_trial_until_its_budget_is_spent() {
    let machine = Machine::new(|engine, before| {
        let sign = if before.is_multiple_of(2) { 1.0 } else { -1.0 };
        Takes(
            1000.0
                + sign
                    * match engine {
                        "dfc-cpu" => 1.0,
                        "ffbf" => 30.0,
                        _ => 500.0,
                    },
        )
    });
    let run = machine
        .sweep(&format!(
            "{THREE}repeats = 2\nprecision = '2%'\nbudget_s = 30"
        ))
        .unwrap();
    // With a deviation of 3 %, the interval reaches 2.01 % above the mean at 12 samples, 1.90 % at 13.
    let counts = ["dfc-cpu", "ffbf", "sieve-cpu"].map(|engine| statuses(&run, engine).len());
    assert_eq!(counts, [3, 13, 30]);
}

#[test]
fn the_timeout_grows_with_the_input_and_leaves_out_the_waits() {
    let timeout_s = |keys: &str| {
        let machine = Machine::new(|_, _| Takes(1.0));
        machine
            .sweep(&format!(
                "engine = 'ffbf'\nrepeats = 1\nmin_time_s = 2\n{keys}"
            ))
            .unwrap();
        machine.asked.take()[0].timeout_s
    };
    // A minute, 50 kB of patterns at 10 kB/s, four passes over 2 MB at 1 MB/s, and the window.
    assert_eq!(timeout_s(""), 60.0 + 5.0 + 8.0 + 2.0);
    assert_eq!(
        timeout_s("timeout_s = 10\npause_s = 3"),
        10.0 + 2.0 + 10.0 * 3.0
    );
}

#[test]
fn a_failure_ends_its_own_trial_and_no_other() {
    let machine = Machine::new(|engine, before| match (engine, before) {
        ("ffbf", 1) => Takes(11_000.0),
        ("sieve-cpu", 2) => Fails(Status::Wrong),
        _ => Takes(9000.0),
    });
    let run = machine
        .sweep(&format!("{THREE}repeats = 4\ntimeout_s = 10"))
        .unwrap();
    assert_eq!(statuses(&run, "dfc-cpu"), [Status::Ok; 4]);
    assert_eq!(statuses(&run, "ffbf"), [Status::Ok, Status::Timeout]);
    assert_eq!(
        statuses(&run, "sieve-cpu"),
        [Status::Ok, Status::Ok, Status::Wrong]
    );
    assert!(run.manifest.finished);
}

#[test]
fn the_worker_is_fresh_for_a_trial_s_first_sample_after_a_device_and_for_pauses() {
    let slow_to_load = || {
        let machine = Machine::new(|_, _| Takes(1.0));
        machine.load_s.set(5.0);
        machine
    };
    let machine = slow_to_load();
    let run = machine
        .sweep("engines = ['dfc-cpu', 'dfc-gpu']\nrepeats = 6")
        .unwrap();
    let asked = machine.asked.take();
    assert!(asked[0].is_fresh && asked[1].is_fresh);
    for pair in asked[1..].windows(2) {
        let closes_device = pair[0].engine == "dfc-gpu" && pair[1].engine == "dfc-cpu";
        assert_eq!(pair[1].is_fresh, closes_device, "{pair:?}");
    }
    assert!(run.summaries().iter().all(|s| s.peak_memory_mb.is_some()));
    for (machine, keys) in [
        (slow_to_load(), "pause_s = 1"),
        (Machine::new(|_, _| Takes(1.0)), ""),
    ] {
        machine
            .sweep(&format!("engine = 'dfc-cpu'\n{keys}"))
            .unwrap();
        assert!(machine.asked.take().iter().all(|asked| asked.is_fresh));
    }
}

#[test]
fn a_run_stopped_at_any_sample_resumes_into_the_unbroken_one() {
    let experiment = format!("{THREE}repeats = 3");
    let rows = |run: Run| {
        Vec::from_iter(
            run.samples
                .into_iter()
                .map(|s| (s.trial, s.repeat, s.round)),
        )
    };
    let unbroken = rows(Machine::new(|_, _| Takes(5.0)).sweep(&experiment).unwrap());
    for (trial, repeat, _) in unbroken.clone() {
        let machine = Machine::new(move |engine, before| {
            let is_now = engine == trial.engine && before + 1 == repeat as usize;
            if is_now { IsInterrupted } else { Takes(5.0) }
        });
        assert!(machine.sweep(&experiment).unwrap_err().is::<Interrupted>());
        let run = machine.sweep(&experiment).unwrap();
        let starts = run.phases().unwrap().map(|row| row.unwrap().start_s);
        assert!(Vec::from_iter(starts).is_sorted_by(|a, b| a < b));
        assert!(!run.manifest.caveats.contains(&Caveat::SeparateRounds));
        assert_eq!(rows(run), unbroken);

        machine.sweep(&experiment).unwrap();
        assert_eq!(machine.order().len(), unbroken.len() + 1);
    }
}

#[test]
fn another_experiment_or_other_data_does_not_resume() {
    let machine = Machine::new(|_, _| Takes(5.0));
    machine.sweep(THREE).unwrap();
    let refusal = |toml: &str| machine.sweep(toml).unwrap_err().to_string();
    assert!(refusal(&format!("{THREE}warmup = 2")).contains("differs in: warmup"));
    machine.content.set(1);
    assert!(refusal(THREE).contains("holds other data"));
    assert_eq!(machine.order().len(), 15);
}

#[test]
fn a_run_grows_by_what_it_lacks_and_says_when_the_rounds_differ() {
    let machine = Machine::new(|_, _| Takes(5.0));
    let grow = |toml: &str| {
        let run = machine.sweep(toml).unwrap();
        let is_apart = run.manifest.caveats.contains(&Caveat::SeparateRounds);
        (machine.asked.take().len(), run.samples.len(), is_apart)
    };
    let two = "engines = ['dfc-cpu', 'ffbf']\n";
    assert_eq!(grow(&format!("{two}repeats = 2")), (4, 4, false));
    assert_eq!(grow(&format!("{two}repeats = 3")), (2, 6, false));
    let both = "repeats = 3\ntraffic = ['synthetic:http', 'night']";
    assert_eq!(grow(&format!("{two}{both}")), (6, 12, false));
    assert_eq!(grow(&format!("{THREE}{both}")), (6, 18, true));
    assert_eq!(
        grow("engine = 'dfc-cpu'\nrepeats = 3\nset.threads = [1, 2]").0,
        3
    );
    assert_eq!(grow(&format!("{two}repeats = 1")).0, 0);
}

#[test]
fn the_next_run_tries_failures_again_but_not_a_wrong_answer() {
    for status in [
        Status::Crashed,
        Status::Timeout,
        Status::Unsupported,
        Status::Wrong,
    ] {
        let machine = Machine::new(move |_, before| {
            if before == 1 {
                Fails(status)
            } else {
                Takes(5.0)
            }
        });
        let toml = "engine = 'ffbf'\nrepeats = 3";
        assert_eq!(
            statuses(&machine.sweep(toml).unwrap(), "ffbf"),
            [Status::Ok, status]
        );
        let run = machine.sweep(toml).unwrap();
        if status == Status::Wrong {
            assert_eq!(machine.order().len(), 2);
        } else {
            assert_eq!(statuses(&run, "ffbf"), [Status::Ok; 3]);
            assert_eq!(
                (run.superseded.len(), run.summaries()[0].cut_short),
                (1, None)
            );
        }
    }
}

#[test]
fn a_disturbed_sample_is_taken_again_a_bounded_number_of_times() {
    let machine = Machine::new(|_, before| match before {
        0 => IsCrowdedOut(20.0),
        1 => IsStopped(900.0),
        3..=5 => IsCrowdedOut(20.0),
        _ => Takes(10.0),
    });
    let run = machine.sweep("engine = 'ffbf'\nrepeats = 3").unwrap();
    let rows = run.samples.iter().map(|s| &s.measured);
    let rows = rows.map(|m| {
        (
            m.total_ms.unwrap(),
            m.disturbed.unwrap(),
            m.retaken.unwrap(),
        )
    });
    assert_eq!(
        Vec::from_iter(rows),
        [(10.0, false, 2), (20.0, true, 2), (10.0, false, 0)]
    );
    assert!(run.manifest.caveats.contains(&Caveat::Disturbed));
}

#[test]
fn a_machine_that_is_always_busy_is_spared_most_retakes() {
    let machine = Machine::new(|_, _| IsCrowdedOut(20.0));
    let run = machine.sweep("engine = 'ffbf'\nrepeats = 50").unwrap();
    assert_eq!(
        (machine.order().len(), run.summaries()[0].disturbed),
        (56, 50)
    );
}

#[test]
fn a_timeout_that_ctrl_z_caused_is_no_failure() {
    let machine = Machine::new(|_, before| {
        if before == 0 {
            IsStopped(60e3)
        } else {
            Takes(5.0)
        }
    });
    let run = machine
        .sweep("engine = 'ffbf'\nrepeats = 1\ntimeout_s = 10")
        .unwrap();
    assert_eq!(statuses(&run, "ffbf"), [Status::Ok]);
}

#[test]
fn another_governor_or_clock_limit_is_refused_with_the_difference() {
    let machine = Machine::new(|_, before| {
        if before == 6 {
            SeesGovernor("ondemand")
        } else {
            Takes(5.0)
        }
    });
    let set = |governor, khz| {
        machine.set_cpufreq("scaling_governor", governor);
        machine.set_cpufreq("scaling_min_freq", "200000");
        machine.set_cpufreq("scaling_max_freq", khz);
    };
    let refusal = || {
        machine
            .sweep("engine = 'ffbf'\nrepeats = 9")
            .unwrap_err()
            .to_string()
    };
    set("performance", "2000000");
    machine.sweep("engine = 'ffbf'").unwrap();
    set("powersave", "2000000");
    assert!(refusal().contains("Governors: cpu0 performance against cpu0 powersave"));
    set("performance", "1400000");
    assert!(refusal().contains("cpu0 200 to 2000 MHz against cpu0 200 to 1400 MHz"));
    set("performance", "2000000");
    assert!(refusal().contains("changed during the run, from cpu0 performance to cpu0 ondemand"));
    set("performance", "2000000");
    let run = machine.sweep("engine = 'ffbf'\nrepeats = 9").unwrap();
    assert!(run.samples.iter().all(|s| s.measured.total_ms == Some(5.0)));
}
