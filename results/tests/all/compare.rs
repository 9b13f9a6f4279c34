use super::*;

fn run(traffic: &str, sha256: &str, edit: fn(&mut Sample)) -> Run {
    let set = DataSet {
        role: Role::Traffic,
        name: traffic.into(),
        sha256: sha256.into(),
        ..DataSet::default()
    };
    let mut samples = vec![sample("a", 1, 99.0), sample("a", 2, 101.0)];
    samples
        .iter_mut()
        .for_each(|sample| sample.trial.traffic = traffic.into());
    samples.iter_mut().for_each(edit);
    Run {
        samples,
        manifest: Manifest {
            data_sets: vec![set],
            ..manifest()
        },
        ..Run::default()
    }
}

#[test]
fn trials_are_joined_across_devices_names_and_column_orders() {
    let b = run("renamed", "1", |sample| {
        (sample.trial.trial_id, sample.trial.device) = ("t-other".into(), "Mali".into());
        sample.trial.parameters.reverse();
        sample.measured.total_ms = sample.measured.total_ms.map(|time| time * 2.0);
    });
    let [pair] = &Comparison::of(&run("day", "1", |_| {}), &b).pairs[..] else {
        panic!("expected one pair")
    };
    assert_eq!(
        (
            pair.time.unwrap().value,
            pair.energy.unwrap().value,
            pair.same_data
        ),
        (2.0, 1.0, true)
    );
    assert!(pair.is_slower(99.0) && !pair.is_slower(101.0));
}

#[test]
fn other_data_and_other_coverage_are_not_passed_off_as_alike() {
    let b = run("day", "2", |sample| {
        sample.measured.energy_coverage = Coverage::Partial
    });
    let comparison = Comparison::of(&run("day", "1", |_| {}), &b);
    assert_eq!(
        (comparison.pairs[0].same_data, comparison.pairs[0].energy),
        (false, None)
    );
    assert!(comparison.differences[0].starts_with("Data set day"));
    assert!(comparison.table().to_text().contains("data differ"));
}
