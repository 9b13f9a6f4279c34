use std::fmt::Write;

use wattmatch_datasets::{Pattern, PatternSet, PatternSpec, TrafficSpec, read_text};

use crate::support::{Folder, assert_mentions, gzip, zstd};

#[test]
fn the_longest_pattern_loads_and_one_byte_more_does_not() {
    let folder = Folder::new();
    let load =
        |len| PatternSpec::new(folder.save("list", format!("|{}|", "00 ".repeat(len)))).load();
    assert_eq!(
        load(Pattern::MAX_BYTES).unwrap().set.patterns()[0]
            .bytes()
            .len(),
        65_535
    );
    assert_mentions(
        load(Pattern::MAX_BYTES + 1).unwrap_err(),
        "list:1: the pattern has 65536",
    );
    assert_mentions(
        load(1_000_000).unwrap_err(),
        "list:1: the line is over 1 MB",
    );
}

#[test]
fn the_pattern_after_the_last_allowed_is_refused() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let mut list = String::new();
    (0..=PatternSet::MAX_PATTERNS).for_each(|number| writeln!(list, "{number}").unwrap());
    let refusal = PatternSpec::new(Folder::new().save("list", list))
        .load()
        .unwrap_err();
    assert_mentions(refusal, "list:2000001: a set may have 2,000,000 patterns");
}

#[test]
fn a_compression_bomb_is_refused() {
    let folder = Folder::new();
    for pack in [gzip, zstd] {
        let bomb = pack(&vec![0; 1_000_000]).repeat(10_000);
        let refusal = TrafficSpec::new(folder.save("bomb", bomb)).inspect(&PatternSet::default());
        assert_mentions(refusal.unwrap_err(), "more than 500 times its size");
    }
}

#[test]
fn a_zstd_window_may_be_128_mib_and_no_more() {
    let load = |window_log: u8| {
        let mut frame = zstd(b"pattern\n");
        // The window descriptor follows the magic number and the frame header descriptor.
        frame[5] = (window_log - 10) << 3;
        PatternSpec::new(Folder::new().save("list", frame)).load()
    };
    assert!(load(27).is_ok());
    assert_mentions(load(28).unwrap_err(), "too much memory");
}

#[test]
fn an_oversized_text_file_is_refused() {
    let folder = Folder::new();
    let path = folder.save("text", "");
    std::fs::File::create(&path)
        .unwrap()
        .set_len(64_000_001)
        .unwrap();
    assert_mentions(read_text(path).unwrap_err(), "64 MB at most");
}

#[test]
fn a_flood_of_bad_rules_is_counted_but_not_all_listed() {
    let text = "alert (content:\"|\";)\n".repeat(1000);
    let loaded = PatternSpec::new(Folder::new().save("rules", text))
        .inspect()
        .unwrap();
    assert_eq!(loaded.counts.rules_malformed, 1000);
    assert_eq!(loaded.warnings[100..], ["and 900 more warnings"]);
}

#[test]
fn an_automaton_is_bounded_by_its_elements_and_not_by_64_mb() {
    let element = |n| {
        format!(
            r#"<state-transition-element id="{n}" symbol-set="a" start="all-input"><description>{}</description><report-on-match/></state-transition-element>"#,
            " ".repeat(100_000)
        )
    };
    let text = format!(
        "<automata-network>{}</automata-network>",
        String::from_iter((0..700).map(element))
    );
    let folder = Folder::new();
    assert_eq!(
        PatternSpec::new(folder.save("a.anml", text))
            .load()
            .unwrap()
            .set
            .len(),
        700
    );
    let endless = format!("<automata-network><description>{}", " ".repeat(3_000_000));
    assert_mentions(
        PatternSpec::new(folder.save("a.anml", endless))
            .load()
            .unwrap_err(),
        "over 1 MB",
    );
}
