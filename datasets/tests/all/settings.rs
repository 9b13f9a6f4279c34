use serde_json::json;
use wattmatch_core::parse_size;
use wattmatch_datasets::{PatternSpec, Select, TrafficSpec, View};

use crate::support::assert_mentions;

#[test]
fn sizes_mean_what_they_look_like() {
    for (text, bytes) in [
        ("25MB", 25_000_000),
        (" 1.1 gb ", 1_100_000_000),
        ("64KiB", 65_536),
        (".5k", 500),
        ("4_096", 4096),
        ("18446744073709551615", u64::MAX),
    ] {
        assert_eq!(parse_size(text).unwrap(), bytes);
    }
    for text in [
        "",
        "MB",
        "-1",
        "1,5MB",
        "1.000",
        "1.2.3MB",
        "5 parsecs",
        "99999999TB",
    ] {
        assert_mentions(parse_size(text).unwrap_err(), "is not a size");
    }
}

#[test]
fn words_are_read_in_any_case_and_misspellings_get_a_hint() {
    assert_eq!("ALL".parse::<Select>().unwrap(), Select::All);
    assert_mentions(
        "packet".parse::<View>().unwrap_err(),
        "did you mean `packets`?",
    );
    assert_mentions(
        "longest".parse::<Select>().unwrap_err(),
        "Choose from: fast, all",
    );
}

#[test]
fn a_spec_reads_back_what_it_writes() {
    let typed = json!({"source": "a", "view": "Raw", "max_bytes": "2MB", "min_bytes": 5});
    let spec: TrafficSpec = serde_json::from_value(typed).unwrap();
    assert_eq!(
        (spec.view, spec.max_bytes, spec.min_bytes),
        (Some(View::Raw), Some(2_000_000), Some(5))
    );
    for spec in [spec, TrafficSpec::new("b")] {
        assert_eq!(
            serde_json::from_value::<TrafficSpec>(json!(spec)).unwrap(),
            spec
        );
    }
}

#[test]
fn names_are_short_and_own_up_to_being_synthetic() {
    for (source, name) in [
        ("data/et-2015.tar.gz", "et-2015"),
        ("LLS_DDOS_1.0-inside.dump.gz", "LLS_DDOS_1.0-inside"),
        ("emerging.rules.zip", "emerging"),
        ("example.org.pcap", "example.org"),
        ("suricata-5.0", "suricata-5.0"),
        (
            "synthetic:http,size=1MB,density=0.01",
            "synthetic-http-1MB-density0.01",
        ),
    ] {
        assert_eq!(TrafficSpec::new(source).name(), name);
    }
    let named = PatternSpec {
        name: Some("mine".into()),
        ..PatternSpec::new("synthetic:rules")
    };
    assert_eq!(named.name(), "synthetic-mine");
}
