use super::*;

#[test]
fn digits_match_the_uncertainty() {
    let cases = [
        (12.3456, Some((11.9456, 12.7456)), "12.3 ± 0.4"),
        (12.3456, Some((12.2256, 12.4656)), "12.35 ± 0.12"),
        (11172.0, Some((10572.0, 11772.0)), "11200 ± 600"),
        (0.001234, Some((0.001184, 0.001284)), "0.00123 ± 0.00005"),
        (100.0, Some((100.0 - 1e-9, 100.0 + 1e-9)), "100.00 ± 0.01"),
        (2.0, Some((1.0, 4.0)), "2.0 [1.0, 4.0]"),
        (1234.56, None, "1235"),
        (0.012345, None, "0.0123"),
        (0.0, Some((0.0, 0.0)), "0"),
    ];
    for (value, ci, text) in cases {
        assert_eq!(
            Number {
                value,
                ci,
                ..Number::default()
            }
            .to_string(),
            text
        );
    }
}

#[test]
fn text_stays_text_in_every_format() {
    let mut table = Table::new("C", ["Name", "Value"]);
    table.rows = vec![
        vec!["=<b>|*x*_%\\".into(), Cell::fixed(-1.5, 1).best(true)],
        vec!["b".into(), Cell::Missing],
    ];
    assert_eq!(table.to_csv(), "Name,Value\n'=<b>|*x*_%\\,-1.5\nb,\n");
    assert!(
        table
            .to_markdown()
            .contains(r"| \=&lt;b&gt;\|\*x\*\_%\\ | **-1.5** |")
    );
    assert!(table.to_latex("c").contains(
        r"=\textless{}b\textgreater{}\textbar{}{*}x{*}\_\%\textbackslash{} & \textbf{$-$1.5}"
    ));
    assert!(
        table.to_text().contains("-1.5 *\nb               –\n"),
        "{}",
        table.to_text()
    );
}

#[test]
fn the_overview_ranks_like_with_like_and_says_what_failed() {
    let mut samples = vec![
        sample("slow", 1, 80.0),
        sample("fast", 1, 40.0),
        sample("half-seen", 1, 48.0),
        sample("big", 1, 0.0),
    ];
    (
        samples[2].measured.energy_coverage,
        samples[2].measured.energy_j,
    ) = (Coverage::Partial, Some(0.1));
    (samples[3].status, samples[3].reason) = (Status::Unsupported, "no room".into());
    samples
        .iter_mut()
        .for_each(|s| (s.trial.traffic, s.trial.device) = ("synthetic-http".into(), "pocl".into()));
    let machine = Machine {
        name: "board".into(),
        sysfs_root: Some("mock".into()),
        device: Some(Device::default()),
        ..Machine::default()
    };
    let table = overview(&Run {
        samples,
        manifest: Manifest {
            machines: vec![machine],
            data_sets: vec![DataSet {
                role: Role::Traffic,
                name: "synthetic-http".into(),
                synthetic: true,
                ..DataSet::default()
            }],
            ..manifest()
        },
        ..Run::default()
    });
    assert_eq!(
        table.columns,
        ["engine", "Time (ms)", "Energy (J)", "Remarks"]
    );
    let rows: Vec<_> = table
        .rows
        .iter()
        .map(|row| (row[0].to_string(), row[2].is_best()))
        .collect();
    assert_eq!(
        rows,
        [
            ("fast".into(), true),
            ("half-seen".into(), false),
            ("slow".into(), false)
        ]
    );
    for words in [
        "Synthetic traffic",
        "not a GPU",
        "Mock sensors",
        "Partial energy",
        "unsupported: big: no room",
    ] {
        assert!(
            table.to_text().contains(words),
            "{words}: {}",
            table.to_text()
        );
    }
}

#[test]
fn names_are_ordered_by_the_sizes_in_them() {
    for sorted in [
        &["set", "set-2", "set-10", "set-10b"][..],
        &[
            "900 flows",
            "1k flows",
            "20,000 flows",
            "100k flows",
            "1M flows",
        ],
        &["http-512 KiB", "http-1.5MB", "http-16MB-seed2", "http-1GB"],
        &["2 Mondays", "10 days"],
    ] {
        let mut names = Vec::from_iter(sorted.iter().rev().copied());
        names.sort_by(|a, b| wattmatch_results::value_order(a, b));
        assert_eq!(names, sorted);
    }
}
