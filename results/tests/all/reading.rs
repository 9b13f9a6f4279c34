use wattmatch_core::Kind;

use super::*;

fn read(text: impl AsRef<[u8]>) -> Result<Vec<Sample>, Error> {
    let folder = folder();
    let path = folder.path().join("saved.csv");
    std::fs::write(&path, text).unwrap();
    read_samples(path, &|_| {}).map(|run| run.samples)
}

const CLEAN: &str = "engine,overlap,chunk_mb,total_ms,energy_j\na,true,0.5,1234.5,2\na,true,0.5,1200,\nb,,10,7,0.25\n";

#[test]
fn a_lone_file_needs_few_columns() {
    let samples = read(CLEAN).unwrap();
    let keys: Vec<_> = samples
        .iter()
        .map(|s| {
            (
                &*s.trial.trial_id,
                s.repeat,
                s.status,
                s.trial.parameters.len(),
            )
        })
        .collect();
    assert_eq!(
        keys,
        [
            ("t1", 1, Status::Ok, 2),
            ("t1", 2, Status::Ok, 2),
            ("t2", 1, Status::Ok, 1)
        ]
    );
    assert_eq!(
        (samples[0].measured.total_ms, samples[1].measured.energy_j),
        (Some(1234.5), None)
    );
    assert_eq!(
        summarize(&Manifest::default(), &samples)[1]
            .energy_j
            .unwrap()
            .mean,
        0.25
    );
}

#[test]
fn other_spellings_give_the_same_samples() {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t"));
    let variants = [
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r"),
        format!(
            "\u{feff}{}",
            CLEAN.replace('\n', "\r\n").replace("true", "TRUE")
        ),
        format!("Results of Monday,,,,\n\n{CLEAN},,,,\n"),
        CLEAN.replace(',', " , ").replace("engine", "Engine"),
        CLEAN
            .replace("1234.5", "\"1,234.50\"")
            .replace(",10,", ",10.0,")
            .replace("1200,", "1.2E+03,NA"),
        CLEAN
            .lines()
            .zip(["", "0", "1", "2"])
            .map(|(line, index)| format!("{index},{line}\n"))
            .collect(),
        format!("sep=;\n{}", german.replace("1200", "1.200")),
        german,
    ];
    let variants = variants
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()]);
    for variant in variants {
        assert_eq!(
            read(&variant).unwrap(),
            read(CLEAN).unwrap(),
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn what_cannot_be_trusted_is_named() {
    let cases: [(&[u8], &[&str]); 14] = [
        (b"", &["no rows"]),
        (b"name,total_ms\na,1\n", &["`engine`"]),
        (b"engine,time\na,1\n", &["`total_ms`"]),
        (b"engine,total_ms,total_ms\na,1,2\n", &["two columns"]),
        (
            b"engine,total_ms\na,1\na,12 ms\n",
            &["line 3", "total_ms `12 ms`"],
        ),
        (b"engine,total_ms\na,-1\n", &["line 2", "negative"]),
        (b"engine,total_ms\na,1,5\n", &["line 2", "3 cells"]),
        (
            b"engine;total_ms\na;1.234\n",
            &["line 2", "thousands separator"],
        ),
        (
            b"engine,total_ms,bytes\na,1,1.23457E+11\n",
            &["bytes", "lost digits"],
        ),
        (b"engine,total_ms,cpus\na,1,4-Jul\n", &["cpus", "date"]),
        (b"engine,total_ms\ngr\xf6\xdfe,1\n", &["line 2", "UTF-8"]),
        (
            b"trial_id,engine,total_ms\n1E+15,a,1\n1E+15,b,1\n",
            &["line 3", "another configuration"],
        ),
        (
            b"engine,repeat,total_ms\na,1,1\na,1,1\n",
            &["line 3", "earlier line"],
        ),
        (
            b"engine,status,total_ms\na,fine,1\n",
            &["status `fine`", "unsupported"],
        ),
    ];
    for (text, words) in cases {
        refused(read(text), words);
    }
}

#[test]
fn what_run_json_does_not_know_is_warned_of() {
    let folder = folder();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "run.json",
        r#"{"format_version": 1, "machines": [{"name": "board"}]}"#,
    );
    write(
        "samples.csv",
        "machine,engine,total_ms,notes\nboard,a,1,hot\nBOARD,a,1,\n",
    );
    let warnings = Run::open(folder.path(), &|_| {}).unwrap().warnings;
    assert!(
        matches!(&warnings[..], [a, b] if a.contains("`notes`") && b.contains("`BOARD`")),
        "{warnings:?}"
    );
}

/// A run of one engine, with a trial for each of `words` as its `version`.
fn with_words(words: &[&str]) -> tempfile::TempDir {
    let kind = Kind::Choice(words.iter().map(ToString::to_string).collect());
    let mut manifest = manifest();
    let engine = manifest.engines.entry("a".into()).or_default();
    engine.parameters.insert("version".into(), kind);
    let folder = folder();
    let (mut journal, _) = Journal::lock(folder.path())
        .unwrap()
        .start(&manifest)
        .unwrap();
    for (place, word) in words.iter().enumerate() {
        let mut sample = sample("a", 1, 5.0);
        sample.trial.trial_id = format!("t{place}");
        sample.trial.traffic = " day ".into();
        sample
            .trial
            .parameters
            .insert("version".into(), word.to_string());
        journal.append(&sample, &[], &[]).unwrap();
    }
    folder
}

/// The versions in such a run, once a spreadsheet has made these changes.
fn versions(words: &[&str], changes: &[(&str, &str)]) -> Result<Vec<String>, Error> {
    let folder = with_words(words);
    let path = folder.path().join("samples.csv");
    let text = std::fs::read_to_string(&path).unwrap();
    let change = |text: String, (old, new): &(&str, &str)| text.replace(old, new);
    std::fs::write(path, changes.iter().fold(text, change)).unwrap();
    let samples = Run::open(folder.path(), &|_| {})?.samples;
    assert!(samples.iter().all(|s| s.trial.get("overlap") == "true"));
    Ok(samples
        .iter()
        .map(|s| s.trial.get("version").into())
        .collect())
}

#[test]
fn our_own_text_is_read_as_it_was_written() {
    let words = [
        "3.10",
        "3.1",
        "1.0",
        "2024-01-15",
        "1/2/3",
        "4-Jul",
        "True",
        "NA",
        "1,5",
        "-O2",
    ];
    assert_eq!(versions(&words, &[]).unwrap(), words);
    let run = Run::open(with_words(&words).path(), &|_| {}).unwrap();
    assert_eq!(run.samples[0].trial.traffic, "day");
}

#[test]
fn what_a_spreadsheet_does_to_a_word_is_undone_or_refused() {
    let words = ["3.10", "3.9", "007", "True"];
    let changes = [
        ("3.10", "3.1"),
        ("007", "7"),
        ("True", "TRUE"),
        ("true", "TRUE"),
    ];
    assert_eq!(versions(&words, &changes).unwrap(), words);
    refused(
        versions(&["3.10", "3.1"], &changes),
        &["line 3", "version `3.1`", "as text"],
    );
    refused(
        versions(&["2024-01-15"], &[("2024-01-15", "1/15/2024")]),
        &["date"],
    );
}
