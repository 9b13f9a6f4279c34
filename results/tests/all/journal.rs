use std::fs;

use super::*;

fn phase(repeat: u32) -> PhaseRow {
    PhaseRow {
        trial_id: "t-a".into(),
        machine: "board".into(),
        repeat,
        phase: Phase::Match,
        rail: "a15".into(),
        start_s: repeat.into(),
        end_s: f64::from(repeat) + 0.5,
        energy_j: Some(1.25),
        passes: 12,
        energy_reason: String::new(),
    }
}

fn reading(repeat: u32) -> PowerRow {
    PowerRow {
        machine: "board".into(),
        time_s: f64::from(repeat) + 0.25,
        rail: "a15".into(),
        watts: Some(12.5),
    }
}

fn append(journal: &mut Journal, repeat: u32) {
    journal
        .append(
            &sample("a", repeat, 1234.5),
            &[phase(repeat)],
            &[reading(repeat)],
        )
        .unwrap();
}

fn contents(dir: &Path) -> (Vec<Sample>, Vec<PhaseRow>, Vec<PowerRow>) {
    let run = Run::open(dir, &|_| {}).unwrap();
    let (phases, power) = (run.phases().unwrap(), run.power().unwrap());
    (
        run.samples,
        phases.map(Result::unwrap).collect(),
        power.map(Result::unwrap).collect(),
    )
}

#[test]
fn a_crash_at_any_byte_loses_and_doubles_nothing() {
    const ORDER: [&str; 3] = ["power.csv", "phases.csv", "samples.csv"];
    let folder = folder();
    let dir = folder.path();
    let read = || ORDER.map(|file| fs::read(dir.join(file)).unwrap());
    let (mut journal, _) = start(dir);
    append(&mut journal, 1);
    let before = read();
    append(&mut journal, 2);
    drop(journal);
    let (after, whole) = (read(), contents(dir));

    for torn in 0..ORDER.len() {
        for len in before[torn].len()..=after[torn].len() {
            for (index, file) in ORDER.iter().enumerate() {
                let end = [after[index].len(), len, before[index].len()]
                    [(index.cmp(&torn) as i8 + 1) as usize];
                fs::write(dir.join(file), &after[index][..end]).unwrap();
            }
            // Only a missing line end leaves the row whole.
            let has_row = |file: usize| torn > file || torn == file && len + 1 >= after[file].len();
            let (samples, phases, power) = contents(dir);
            assert_eq!(samples, whole.0[..1 + usize::from(has_row(2))]);
            assert_eq!(phases, whole.1[..1 + usize::from(has_row(1))]);
            assert_eq!(power, whole.2[..1 + usize::from(has_row(0))]);

            let (mut journal, stored) = start(dir);
            assert_eq!(stored, samples);
            assert!(journal.last_time_s("board") >= power.last().unwrap().time_s);
            if stored.len() == 1 {
                append(&mut journal, 2);
            }
            assert_eq!(read()[1..], after[1..], "{} cut at {len}", ORDER[torn]);
        }
    }
}

#[test]
fn names_and_reasons_survive_and_are_no_formulas() {
    let folder = folder();
    let (mut journal, _) = start(folder.path());
    let names = [
        "=1+1",
        "'=1+1",
        "+x",
        "-x",
        "@x",
        "'quoted'",
        "a,\"b\";c",
        "-1",
        "größe",
    ];
    let samples = names.map(|name| Sample {
        status: Status::Crashed,
        reason: name.into(),
        ..sample(name, 1, 1.0)
    });
    samples
        .iter()
        .for_each(|sample| journal.append(sample, &[], &[]).unwrap());
    assert_eq!(contents(folder.path()).0, samples);
    let mut csv = csv::Reader::from_path(folder.path().join("samples.csv")).unwrap();
    for row in csv.records().map(Result::unwrap) {
        assert!(
            row.iter()
                .all(|cell| cell == "-1" || !cell.starts_with(['=', '+', '-', '@'])),
            "{row:?}"
        );
    }
}

#[test]
fn a_reason_of_many_lines_stays_on_one() {
    let folder = folder();
    let failed = Sample {
        reason: "error:\nline 2".into(),
        ..sample("a", 1, 1.0)
    };
    start(folder.path()).0.append(&failed, &[], &[]).unwrap();
    assert_eq!(start(folder.path()).1[0].reason, "error: line 2");
}

#[test]
fn a_figure_that_was_not_announced_gets_a_column() {
    let folder = folder();
    let (mut journal, _) = start(folder.path());
    append(&mut journal, 1);
    let mut second = sample("a", 2, 7.0);
    second.metrics.insert("late".into(), 3.0);
    journal.append(&second, &[], &[]).unwrap();
    journal.save_manifest(&manifest()).unwrap();
    drop(journal);
    assert_eq!(start(folder.path()).1, [sample("a", 1, 1234.5), second]);
}

#[test]
fn a_run_saved_by_a_spreadsheet_resumes() {
    let folder = folder();
    append(&mut start(folder.path()).0, 1);
    for file in ["samples.csv", "phases.csv", "power.csv"].map(|file| folder.path().join(file)) {
        let text = fs::read_to_string(&file)
            .unwrap()
            .replace(',', ";")
            .replace('.', ",");
        fs::write(
            file,
            format!(
                "\u{feff}{}",
                text.replace("true", "TRUE").replace('\n', "\r\n")
            ),
        )
        .unwrap();
    }
    append(&mut start(folder.path()).0, 2);
    let samples = [1, 2].map(|repeat| sample("a", repeat, 1234.5));
    assert_eq!(
        contents(folder.path()),
        (
            samples.into(),
            [1, 2].map(phase).into(),
            [1, 2].map(reading).into()
        )
    );
}

#[test]
fn a_deleted_row_takes_its_phases_with_it() {
    let folder = folder();
    let (mut journal, _) = start(folder.path());
    (1..=2).for_each(|repeat| append(&mut journal, repeat));
    drop(journal);
    let path = folder.path().join("samples.csv");
    let text = fs::read_to_string(&path).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    fs::write(path, [lines[0], lines[2]].concat()).unwrap();
    start(folder.path());
    assert_eq!(contents(folder.path()).1, [phase(2)]);
}

#[test]
fn folders_in_use_are_refused() {
    let folder = folder();
    let lock = Journal::lock(folder.path()).unwrap();
    assert_eq!(lock.existing().unwrap(), None);
    refused(Journal::lock(folder.path()), &["another wattmatch process"]);
    drop(lock);
    fs::write(folder.path().join("thesis.tex"), "").unwrap();
    refused(
        Journal::lock(folder.path()),
        &["other files", "empty folder"],
    );
    fs::write(folder.path().join("run.json"), "{}").unwrap();
    refused(Journal::lock(folder.path()), &["did not write it"]);
    fs::write(
        folder.path().join("run.json"),
        r#"{"format_version": 3, "machines": 7}"#,
    )
    .unwrap();
    refused(
        Run::open(folder.path(), &|_| {}),
        &["version 3", "newer wattmatch"],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_names_the_mend_and_keeps_the_old_file() {
    let folder = folder();
    let (mut journal, _) = start(folder.path());
    append(&mut journal, 1);
    std::os::unix::fs::symlink("/dev/full", folder.path().join(".run.json.new")).unwrap();
    refused(
        journal.save_manifest(&manifest()),
        &["run.json", "free some space"],
    );
    drop(journal);
    assert_eq!(start(folder.path()).1.len(), 1);
}
