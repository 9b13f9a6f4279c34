//! Patterns in folders, archives and compressed files.

use std::io::{Cursor, Write};

use wattmatch_datasets::PatternSpec;

use crate::support::{Folder, assert_mentions, gzip, lines, zstd};

/// A publisher's package, in byte order of the names.
fn package() -> Vec<(String, &'static str)> {
    let long_name = format!("rules/{}.rules", "z".repeat(120));
    let files = [
        ("rules/._a.rules", "\0\u{5}\u{16}"),
        (
            "rules/B.rules",
            "alert (content:\"first\";)\nalert (content:\"|\";)",
        ),
        ("rules/LICENSE", "Anyone may use this."),
        ("rules/a", "alert (content:\"second\";)"),
        ("rules/empty.rules", "# Nothing is left here.\n"),
        ("rules/sid-msg.map", "1 || a message"),
        (&long_name, "alert (content:\"third\";)"),
    ];
    files.map(|(name, text)| (name.into(), text)).into()
}

fn tar() -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in package() {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive
            .append_data(&mut header, name, text.as_bytes())
            .unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip() -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in package() {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_package_reads_the_same_in_any_wrapping() {
    let (unpacked, packed) = (Folder::new(), Folder::new());
    for (name, text) in package() {
        unpacked.save(&name, text);
    }
    let archives = [tar(), gzip(&tar()), zstd(&tar()), zip()]
        .into_iter()
        .enumerate();
    let archives = archives.map(|(index, bytes)| packed.save(&index.to_string(), bytes));
    for source in archives.chain([unpacked.path()]) {
        let loaded = PatternSpec::new(&source).load().unwrap();
        assert_eq!(lines(&loaded.set), ["first", "second", "third"], "{source}");
        assert_mentions(&loaded.warnings[0], &format!("{source}/rules/B.rules:2: "));
        let ignored = ["LICENSE", "sid-msg.map"].map(|name| format!("{source}/rules/{name}"));
        assert_eq!(loaded.ignored_files, ignored);
    }
}

#[test]
fn a_folder_of_lists_is_one_set() {
    let folder = Folder::new();
    folder.save("b.txt.gz", gzip(b"three\none"));
    folder.save("a.txt", "one\ntwo");
    folder.save("a.txt~", "backup");
    folder.save("README.md", "Some lists.");
    let loaded = PatternSpec::new(folder.path()).load().unwrap();
    assert_eq!(lines(&loaded.set), ["one", "two", "three"]);
}

#[test]
fn a_cut_off_or_corrupt_download_is_an_error() {
    let list: String = (0..50_000).map(|number| format!("{number}\n")).collect();
    let folder = Folder::new();
    let load = |bytes: &[u8]| PatternSpec::new(folder.save("file", bytes)).load();
    for whole in [
        gzip(list.as_bytes()),
        zstd(list.as_bytes()),
        gzip(&tar()),
        zstd(&tar()),
    ] {
        assert!(load(&whole).is_ok());
        for len in [whole.len() / 2, whole.len() - 2] {
            assert_mentions(load(&whole[..len]).unwrap_err(), "fresh copy");
        }
        let mut wrong_checksum = whole.clone();
        *wrong_checksum.last_mut().unwrap() ^= 1;
        assert_mentions(load(&wrong_checksum).unwrap_err(), "fresh copy");
    }
    assert_mentions(load(&zip()[..500]).unwrap_err(), "fresh copy");
    assert_mentions(load(&tar()[..1540]).unwrap_err(), "fresh copy");
}

#[test]
fn a_source_without_patterns_says_why() {
    let folder = Folder::new();
    for (source, part) in [
        (folder.path() + "/missing", "no such file"),
        (folder.save("a.rules", "# Only a remark.\n"), "no patterns"),
        (folder.save("b", "#alert (content:\"a\";)"), "commented out"),
        (folder.save("c", "alert (sid:1;)"), "no rule has a content"),
        (
            folder.save("d", "alert (content:\"|\";)"),
            "d:1: a | opens hex",
        ),
        (folder.save("e", b"7z\xbc\xaf"), "packed with 7z"),
        (
            folder.save("f", crate::frames::pcap(1, &[])),
            "not a pattern list",
        ),
    ] {
        assert_mentions(PatternSpec::new(source).load().unwrap_err(), part);
    }
}
