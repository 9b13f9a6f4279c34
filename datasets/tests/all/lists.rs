use rand::Rng;
use wattmatch_datasets::{LoadedPatterns, Pattern, PatternSet, PatternSpec, read_text};

use crate::support::{Folder, assert_mentions, lines, rng, saved_forms};

fn load(text: impl AsRef<[u8]>) -> Result<LoadedPatterns, wattmatch_datasets::Error> {
    PatternSpec::new(Folder::new().save("list", text)).load()
}

#[test]
fn every_saved_form_gives_the_same_patterns() {
    let text = "GET /\n|0d0A||00 ff|x\nHost\tNOCASE \n#café \"\\\nhost\tnocase\nlast\t\n";
    for form in saved_forms(text) {
        let loaded = load(form).unwrap();
        let expected = [
            "GET /",
            "|0D 0A 00 FF|x",
            "host\tnocase",
            "|23|caf|C3 A9 20|\"\\",
            "last",
        ];
        assert_eq!(lines(&loaded.set), expected);
        assert_eq!(
            (loaded.counts.patterns_read, loaded.counts.patterns_merged),
            (6, 1)
        );
        assert_eq!(loaded.warnings, [""; 0]);
    }
}

#[test]
fn read_text_decodes_what_windows_saves() {
    let utf16: Vec<u8> = "\u{feff}é = 1"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let folder = Folder::new();
    assert_eq!(read_text(folder.save("a", utf16)).unwrap(), "é = 1");
    assert_mentions(read_text(folder.path()).unwrap_err(), "is a folder");
}

#[test]
fn a_bad_line_is_named() {
    for (text, part) in [
        ("ok\na|b\n", "list:2: a | opens hex"),
        ("ok\r\n\r\n|0|\n", "list:3: between bars"),
        ("|zz|", "list:1: between bars"),
        ("a||b", "list:1: there is no hex"),
        ("\tnocase", "list:1: the pattern has 0 bytes"),
        ("a\nb\0c", "list:2: a zero byte"),
        ("\n\n", "no patterns: it is empty"),
    ] {
        assert_mentions(load(text).unwrap_err(), part);
    }
}

#[test]
fn a_doubtful_line_is_kept_as_written_with_a_warning() {
    for line in [&b"a\tnocas"[..], b"a nocase", b"a ", b"caf\xe9"] {
        let loaded = load(line).unwrap();
        assert_eq!(loaded.set.patterns(), [Pattern::new(line, false).unwrap()]);
        assert_mentions(&loaded.warnings[0], "list:1: ");
    }
}

#[test]
fn javascript_is_not_taken_for_rules() {
    let loaded = load("alert(name\n;i++\nalert (\ndrop table\n#alert(1);\n").unwrap();
    assert_eq!((loaded.set.patterns().len(), loaded.counts.rules), (5, 0));
}

#[test]
fn lengths_and_case_can_be_restricted() {
    let folder = Folder::new();
    let mut spec = PatternSpec::new(folder.save("list", "a\nAb\tnocase\nab\tnocase\nabc\nabcd\n"));
    (spec.min_length, spec.max_length, spec.case_sensitive) = (Some(2), Some(3), true);
    let loaded = spec.load().unwrap();
    assert_eq!(lines(&loaded.set), ["Ab", "ab", "abc"]);
    assert_eq!(loaded.counts.patterns_outside_lengths, 2);
    spec.min_length = Some(4);
    assert_mentions(spec.load().unwrap_err(), "above the maximum");
}

#[test]
fn any_set_survives_being_written_as_a_list() {
    let mut rng = rng(1);
    let awkward = [
        " ", "|", "\t", "nocase", "\r\n", "\0", "\u{feff}", "alert (", "sid:", "A",
    ];
    for _ in 0..200 {
        let mut pattern = |_| {
            let mut bytes = Vec::new();
            for _ in 0..rng.random_range(1..6) {
                match awkward.get(rng.random_range(0..15)) {
                    Some(text) => bytes.extend(text.bytes()),
                    None => bytes.push(rng.random()),
                }
            }
            Pattern::new(bytes, rng.random()).unwrap()
        };
        let set: PatternSet = (0..20).map(&mut pattern).collect();
        assert_eq!(load(lines(&set).join("\n")).unwrap().set, set);
    }
}

#[test]
fn the_hash_tells_flags_order_and_boundaries_apart() {
    let hash = |text| load(text).unwrap().set.sha256();
    // printf '\2\0\0\0\0ab\1\0\0\0\1c' | sha256sum
    assert_eq!(
        hash("ab\nC\tnocase"),
        "87f7bd3c4452ec89b3118334ba77ba52d7fed22a3dfde627480327f98199fa7e"
    );
    for other in ["ab\nc", "c\tnocase\nab", "a\nbc\tnocase"] {
        assert_ne!(hash(other), hash("ab\nC\tnocase"));
    }
}
