use wattmatch_engines::metrics::WORKGROUP_USED;
use wattmatch_results::{DataSet, Device, Machine, Manifest, Measured, Role, Run, Sample, Trial};

use super::*;
use crate::studies::thesis::chapter::{Content, ITEMS};
use crate::studies::thesis::setup::Setup;

fn setup() -> Setup {
    Setup {
        scale: 1.0,
        chunk_scale: 1.0,
        thesis_pipeline: true,
        patterns: PATTERNS.map(|(name, _)| name.into()),
        traffic: TRAFFIC.map(|(name, _)| name.into()),
    }
}

/// Time and energy on a board that behaves as the thesis says.
fn as_claimed(stage: &str, case: &Case) -> (f64, f64) {
    if stage == TABLES_STAGE {
        let row = printed(&case.engine)
            .iter()
            .find(|row| Case::of(&case.engine, row) == *case)
            .unwrap();
        return (row.ms[4].into(), row.energy.into());
    }
    let overlaps = case
        .parameters
        .get("overlap")
        .is_some_and(|value| value == "true");
    match (&*case.engine, overlaps) {
        (GPU, true) => (100.0, 54.0),
        (GPU, false) => (126.0, 60.0),
        (HETERO, true) => (120.0, 70.0),
        (HETERO, false) => (162.0, 80.0),
        (AHO_CORASICK, _) if (case.patterns, case.traffic) == (1, 2) => (167.0, 100.0),
        (AHO_CORASICK, _) if case.traffic == RANDOM => (250.0, 135.0),
        _ => (140.0, 90.0),
    }
}

fn board() -> Run {
    let mut samples = Vec::new();
    for (stage, cases) in ITEMS
        .map(|(_, content)| content.cases())
        .into_iter()
        .filter(|(stage, _)| [TABLES_STAGE, BARS_STAGE].contains(stage))
    {
        for case in cases {
            let (ms, joules) = as_claimed(stage, &case);
            let trial = Trial {
                trial_id: format!("{case:?}"),
                engine: case.engine.clone(),
                patterns: PATTERNS[case.patterns].0.into(),
                traffic: TRAFFIC[case.traffic].0.into(),
                parameters: setup().parameters(&case),
                ..Trial::default()
            };
            let measured = Measured {
                total_ms: Some(ms),
                energy_j: Some(joules),
                energy_coverage: Coverage::Full,
                ..Measured::default()
            };
            samples.push(Sample {
                trial,
                stage: stage.into(),
                measured,
                ..Sample::default()
            });
        }
    }
    let set = |role, (name, size): (&str, u64)| DataSet {
        role,
        name: name.into(),
        bytes: size,
        count: (role == Role::Patterns).then_some(size),
        synthetic: name == "Random",
        ..DataSet::default()
    };
    let device = Some(Device {
        label: "Mali-T628".into(),
        gpu: true,
        ..Device::default()
    });
    let manifest = Manifest {
        machines: vec![Machine {
            board: Some("Hardkernel Odroid XU3".into()),
            device,
            ..Machine::default()
        }],
        data_sets: PATTERNS
            .map(|one| set(Role::Patterns, one))
            .into_iter()
            .chain(TRAFFIC.map(|one| set(Role::Traffic, one)))
            .collect(),
        ..Manifest::default()
    };
    Run {
        manifest,
        samples,
        ..Run::default()
    }
}

/// Makes the run one whose driver gave no kernel more than `most` work-items.
fn allow(run: &mut Run, most: f64) {
    run.manifest.metrics.push(WORKGROUP_USED);
    for sample in &mut run.samples {
        if let Ok(asked) = sample.trial.get("workgroup").parse::<f64>() {
            sample
                .metrics
                .insert(WORKGROUP_USED.name.into(), asked.min(most));
        }
    }
}

fn outcomes(run: &Run) -> Vec<String> {
    test(&Lookup::new(run, setup()))
        .iter()
        .map(|claim| {
            format!(
                "{:.2} {}",
                claim.measured.unwrap_or(f64::NAN),
                claim.verdict()
            )
        })
        .collect()
}

#[test]
fn a_board_that_behaves_as_claimed_upholds_every_claim() {
    assert_eq!(
        outcomes(&board()),
        [
            "3.50 holds",
            "1.36 holds",
            "1.26 holds",
            "1.35 holds",
            "1.20 holds",
            "1.67 holds",
            "0.54 holds"
        ]
    );
}

#[test]
fn one_slow_cell_fails_the_claims_that_rest_on_it() {
    let mut run = board();
    let slow = |sample: &&mut Sample| {
        sample.trial.engine == GPU
            && sample.trial.patterns == PATTERNS[2].0
            && sample.trial.traffic == "Random"
    };
    run.samples
        .iter_mut()
        .filter(slow)
        .for_each(|sample| sample.measured.total_ms = Some(150.0));
    let failing: Vec<String> = outcomes(&run)
        .into_iter()
        .filter(|outcome| !outcome.ends_with("holds"))
        .collect();
    assert_eq!(failing, ["0.80 fails"]);
}

#[test]
fn other_conditions_are_not_comparable_but_keep_their_value() {
    let first = |change: fn(&mut Run)| {
        let mut run = board();
        change(&mut run);
        outcomes(&run).swap_remove(0)
    };
    assert_eq!(
        first(|run| run.manifest.machines[0].sysfs_root = Some("mock".into())),
        "3.50 not comparable: other hardware"
    );
    assert_eq!(
        first(|run| run.manifest.data_sets[0].synthetic = true),
        "3.50 not comparable: synthetic data"
    );
    assert_eq!(
        first(|run| run.manifest.data_sets[3].bytes = 100_000_000),
        "3.50 not comparable: too few chunks"
    );
    assert_eq!(
        first(|run| run.manifest.data_sets[0].count = Some(591)),
        "3.50 not comparable: another count of patterns"
    );
    assert_eq!(
        first(|run| run.manifest.data_sets[3].bytes = 3_000_000_000),
        "3.50 not comparable: another size of traffic"
    );
    assert_eq!(
        first(|run| allow(run, 64.0)),
        "3.50 not comparable: smaller work-groups"
    );
    assert_eq!(first(|run| allow(run, 128.0)), "3.50 holds");
    assert_eq!(
        first(|run| run.samples.clear()),
        "NaN not comparable: not measured"
    );
}

#[test]
fn the_printed_rows_give_the_printed_exe_and_ene() {
    let run = board();
    let (name, content @ Content::Rows(engine, parameter, _)) = ITEMS[2] else {
        unreachable!()
    };
    let table = crate::studies::thesis::tables::rows(
        &Lookup::new(&run, setup()),
        name,
        content,
        engine,
        parameter,
    );
    let ends: Vec<String> = table
        .rows
        .iter()
        .map(|row| format!("{} {} {}", row[0], row[8], row[9]))
        .collect();
    assert_eq!(
        ends,
        [
            "1 1.00 1.00",
            "8 1.65 1.82",
            "16 1.79 1.96",
            "24 1.85 2.06",
            "32 1.97 2.11",
            "40 1.97 2.14",
            "48 1.96 2.14"
        ]
    );
}

#[test]
fn a_table_says_which_rows_ran_at_the_driver_s_limit_and_picks_no_winner_among_twins() {
    let (name, content @ Content::Rows(engine, parameter, _)) = ITEMS[8] else {
        unreachable!()
    };
    let table = |most| {
        let mut run = board();
        allow(&mut run, most);
        let lookup = Lookup::new(&run, setup());
        crate::studies::thesis::tables::rows(&lookup, name, content, engine, parameter)
    };
    let has_best = |table: &Table| {
        let mut cells = table.rows.iter().flatten();
        cells.any(|cell| matches!(cell, Cell::Number(number) if number.best))
    };
    let limited = table(64.0);
    let sizes = Vec::from_iter(limited.rows.iter().map(|row| row[0].to_string()));
    assert_eq!(sizes, ["128 (ran at 64)", "64", "256 (ran at 64)"]);
    assert!(
        limited
            .notes
            .concat()
            .contains("dfc-gpu ran at workgroup=64")
    );
    assert!(!has_best(&limited) && has_best(&table(256.0)));
}
