//! `.regex` files and the `pcre` options of rules.

use wattmatch_datasets::{Error, LoadedPatterns, PatternSpec, Select};

fn load(
    name: &str,
    text: impl AsRef<[u8]>,
    change: fn(&mut PatternSpec),
) -> Result<LoadedPatterns, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let mut spec = PatternSpec::new(folder.path().join(name).display().to_string());
    change(&mut spec);
    spec.load()
}

fn lines(loaded: &LoadedPatterns) -> Vec<(u32, String)> {
    let expressions = loaded.set.expressions().iter();
    expressions.map(|one| (one.id(), one.to_string())).collect()
}

#[test]
fn what_can_never_match_is_left_out() {
    let never = [
        r"a\bb",
        r"a\B ",
        r"\n\b\n",
        r"a\b\B",
        r"^\b-",
        r"a\B$",
        r"-\b\z",
        r"(?m)a^b",
        r"a\bb|c\bd",
        r"(a\bb)+c",
        r"a[^\s\S]",
    ];
    let sometimes = [r"a\b", r"a\bb|c", r"(a\bb)?c", r"a\b.", r"-\B$", r"^\ba\z"];
    let text = [&never[..], &sometimes].concat().join("\n");
    let loaded = load("x.regex", text, |_| {}).unwrap();
    let kept = lines(&loaded).into_iter().map(|(_, line)| line);
    assert_eq!(
        Vec::from_iter(kept),
        sometimes.map(|one| format!("/{one}/"))
    );
    for said in &loaded.left_out {
        assert!(said.ends_with("it can match nothing"), "{said}");
    }
}

#[test]
fn what_no_dfa_can_hold_is_listed_and_keeps_its_id() {
    let unusable = [
        (r"(a)\1", "back-reference"),
        ("/(?P<q>a)(?P=q)/i", "back-reference"),
        ("a(?=b)", "look-around"),
        ("(?<!b)a", "look-around"),
        ("a++", "possessive"),
        ("(?>a)", "atomic"),
        ("a.{30}b", "explodes"),
        ("((a{1000}){1000}){1000}", "explodes"),
        ("a*", "empty text"),
        ("a^b", "before its `^`"),
        ("a$b", "after its `$`"),
        ("(a", "`)` is due"),
        ("[z-a]", "backwards"),
        ("*a", "nothing to repeat"),
        (r"\p{L}", "not supported"),
        ("\"/a/", "stray quote"),
    ];
    let text: String = unusable
        .iter()
        .map(|(line, _)| format!("{line}\n\n"))
        .collect();
    let loaded = load("x.regex", format!("ab\n{text}/ab/iU\nab\n"), |_| {}).unwrap();
    assert_eq!(
        lines(&loaded),
        [
            (0, "/ab/".into()),
            (17, "/(?i)ab/".into()),
            (18, "/ab/".into())
        ]
    );
    assert_eq!(loaded.left_out.len(), unusable.len());
    for (n, (said, (_, reason))) in loaded.left_out.iter().zip(unusable).enumerate() {
        let place = format!("x.regex:{}: expression {}: ", 2 * n + 2, n + 1);
        assert!(said.contains(&place) && said.contains(reason), "{said}");
    }
    let strict = load("x.regex", &text, |spec| spec.strict = true).unwrap_err();
    assert!(
        strict
            .to_string()
            .ends_with("x.regex:1: no DFA can hold a back-reference")
    );
    let deep = "(".repeat(30_000) + "a" + &")".repeat(30_000);
    assert!(
        load("x.regex", deep, |_| {})
            .unwrap_err()
            .to_string()
            .contains("nest")
    );
}

#[test]
fn a_file_that_windows_saved_gives_the_same_set() {
    let text = "a+b\n/c$/i";
    let utf16 = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = load("x.regex", text, |_| {}).unwrap();
    assert_eq!(load("X.REGEX.txt", utf16, |_| {}).unwrap().set, clean.set);
    assert_eq!(clean.set.len(), 2);
}

#[test]
fn a_path_is_a_bare_expression_and_gets_a_warning() {
    let loaded = load("x.regex", "/etc/passwd", |_| {}).unwrap();
    assert_eq!(lines(&loaded), [(0, "//etc/passwd/".into())]);
    assert!(loaded.warnings[0].contains("bare expression"));
}

#[test]
fn rules_give_their_pcre_options() {
    let rules = r#"alert tcp any any -> any any (content:"a"; pcre:"/x\;"y/Ri"; pcre:!"/no/"; sid:1;)
alert tcp any any -> any any (pcre:"/(a)\1/"; sid:2;)
alert tcp any any -> any any (pcre:"m#a/b$#E"; sid:3;)
alert tcp any any -> any any (content:"a"; sid:4;)"#;
    let loaded = load("x.rules", rules, |spec| spec.select = Some(Select::Pcre)).unwrap();
    assert_eq!(
        lines(&loaded),
        [(0, r#"/(?i)x\;"y/"#.into()), (2, r"/a/b\z/".into())]
    );
    let counts = loaded.counts;
    assert_eq!(
        (
            counts.rules_kept,
            counts.rules_left_out,
            counts.rules_without_content
        ),
        (2, 1, 1)
    );
}
