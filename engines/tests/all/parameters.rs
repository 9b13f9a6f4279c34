//! Reading and storing parameters' values.

use wattmatch_engines::matching::engines;
use wattmatch_engines::{Config, EngineInfo, Value};

fn dfc_gpu() -> EngineInfo {
    let mut infos = engines().into_iter().map(|engine| engine.info());
    infos.find(|info| info.name == "dfc-gpu").unwrap()
}

fn parse(name: &str, text: &str) -> Result<Value, String> {
    let parameters = dfc_gpu().parameters;
    parameters
        .iter()
        .find(|p| p.name == name)
        .unwrap()
        .parse(text)
}

#[test]
fn every_spelling_gives_the_one_value() {
    let table: [(&str, &str, &[&str]); 7] = [
        ("overlap", "true", &["yes", "On", " TRUE ", "1"]),
        ("overlap", "false", &["no", "off", "0"]),
        ("memory", "texture", &["Texture"]),
        ("granularity", "10", &["10.0", "+10", "010"]),
        (
            "chunk_mb",
            "25",
            &["25MB", "25 mb", "25.0", "0.025GB", "2.5e1", "25000000B"],
        ),
        ("chunk_mb", "0.5", &["500kB", ".5"]),
        ("chunk_mb", "1.048576", &["1MiB"]),
    ];
    for (name, canonical, spellings) in table {
        assert_eq!(parse(name, canonical).unwrap().to_string(), canonical);
        for spelling in spellings {
            assert_eq!(parse(name, spelling), parse(name, canonical), "{spelling}");
        }
    }
}

#[test]
fn a_bad_value_gets_the_legal_ones() {
    assert_eq!(
        parse("memory", "textur").unwrap_err(),
        "`memory` must be one of global, local, texture, not `textur`; did you mean `texture`?"
    );
    assert!(
        parse("overlap", "ture")
            .unwrap_err()
            .ends_with("did you mean `true`?")
    );
    for name in ["granularity", "workgroup", "chunk_mb"] {
        for text in [
            "",
            "0",
            "-1",
            "nan",
            "inf",
            "1e99",
            "25 furlongs",
            "½",
            "1,5",
        ] {
            assert!(
                parse(name, text).unwrap_err().contains(" from "),
                "{name}={text}"
            );
        }
    }
    assert!(parse("granularity", "1.5").is_err());
}

#[test]
fn defaults_and_candidates_are_canonical() {
    for parameter in engines().iter().flat_map(|engine| engine.info().parameters) {
        assert!(parameter.candidates.contains(&parameter.default));
        for value in &parameter.candidates {
            assert_eq!(parameter.parse(&value.to_string()).as_ref(), Ok(value));
        }
    }
}

#[test]
fn dfc_starts_where_the_thesis_does_and_survives_json() {
    let defaults = dfc_gpu().defaults();
    assert_eq!(
        defaults.to_string(),
        "map_memory=false granularity=1 memory=global vectorized=false workgroup=128 \
         chunk_mb=10 overlap=false pipeline=packed"
    );
    let json = serde_json::to_string(&defaults).unwrap();
    assert_eq!(serde_json::from_str::<Config>(&json).unwrap(), defaults);

    let typed: Config = serde_json::from_str(r#"{"chunk_mb": 10, "workgroup": 128.0}"#).unwrap();
    assert_eq!(
        (typed.number("chunk_mb"), typed.integer("workgroup")),
        (Ok(10.0), Ok(128))
    );
    assert_eq!(dfc_gpu().complete(&typed), Ok(defaults));
}

#[test]
fn an_unknown_parameter_is_refused() {
    let config = Config::from_iter([("work_group", Value::Integer(64))]);
    let error = dfc_gpu().complete(&config).unwrap_err().to_string();
    assert_eq!(
        error,
        "dfc-gpu has no parameter `work_group`; did you mean `workgroup`?"
    );
}
