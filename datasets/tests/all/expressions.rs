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
    let sometimes = [
        r"a\b",
        r"a\bb|c",
        r"(a\bb)?c",
        r"a\b.",
        r"-\B$",
        r"^\ba\z",
        r"a|[^\s\S]",
    ];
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
fn what_no_automaton_can_hold_is_listed_and_keeps_its_id() {
    let unusable = [
        (r"(a)\1", "back-reference"),
        ("/(?P<q>a)(?P=q)/i", "back-reference"),
        ("a(?=b)", "look-around"),
        ("(?<!b)a", "look-around"),
        ("a++", "possessive"),
        ("(?>a)", "atomic"),
        ("x{65535}{2}", "nothing to repeat"),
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

#[test]
fn a_large_dfa_is_left_out_only_on_request() {
    let text = "/[AC].{20}[DE]/\n/ab/\n/a.{40}\\b\\B/";
    assert_eq!(lines(&load("x.regex", text, |_| {}).unwrap()).len(), 2);
    let common = load("x.regex", text, |spec| spec.common_subset = true).unwrap();
    assert_eq!(lines(&common), [(1, "/ab/".into())]);
    assert!(
        common.left_out[0].contains("DFA explodes") && common.left_out[1].contains("match nothing")
    );
}

#[test]
fn hyperscans_files_keep_their_ids_and_its_flags() {
    let text = "# web shells\n700:/a+/iH\n  # indented\n3:/b/sL\n4:/c/8\n5:/d/{min_offset=3}\n6:/1 & 2/C\n9: /e/f/\n";
    let loaded = load("x.regex", text, |_| {}).unwrap();
    assert_eq!(
        lines(&loaded),
        [
            (700, "/(?i)a+/".into()),
            (3, "/(?s)b/".into()),
            (9, "/e/f/".into())
        ]
    );
    for (said, reason) in loaded.left_out.iter().zip([
        "4: it asks for UTF-8",
        "5: it has extended",
        "6: it is a logical",
    ]) {
        assert!(said.contains(reason), "{said}");
    }
    assert!(loaded.warnings[0].contains("flag H"));
    for (text, reason) in [
        ("1:/a/\n1:/b/", "used twice"),
        ("1:/a/\n/b/", "used twice"),
        ("99999999999:/a/", "at most"),
    ] {
        assert!(
            load("x.regex", text, |_| {})
                .unwrap_err()
                .to_string()
                .contains(reason)
        );
    }
}

#[test]
fn names_of_captures_modifiers_and_transforms_belong_to_their_own_option() {
    let rules = r#"alert http any any -> any any (pcre:"/id=(\d+)/, flow:id"; content:"token"; pcre:"/x$/"; sid:1;)
alert http any any -> any any (pcre:"/(a)(b)/Gi,pkt:a/b,flow:c"; pcre:"/(c)/", flow:d; sid:2;)
alert tcp any any -> any any ( regex:"/u=[a-z]/s",fast_pattern,nocase; regex:"bare",multiline; sid:3; )
alert tcp any any -> any any (pcre:"/unclosed"; content:"kept"; pcre:"/y/"; sid:4;)
accept:flow,pass:flow,alert tls:client_hello_done any any -> any any (tls.sni; to_lowercase; content:"folded"; pcre:"/z/"; sid:5;)
drop:flow http1:request_line any any -> any any (http.uri; to_uppercase; http.method; content:"GET"; sid:6;)"#;
    let loaded = load("x.rules", rules, |spec| spec.select = Some(Select::Pcre)).unwrap();
    let found = Vec::from_iter(lines(&loaded).into_iter().map(|(_, line)| line));
    let expected = [
        r"/id=(\d+)/",
        "/x$/",
        "/(?i)(a)(b)/",
        "/(c)/",
        "/(?is)u=[a-z]/",
        "/(?m)bare/",
        "//unclosed/",
        "/y/",
        "/(?i)z/",
    ];
    assert_eq!(found, expected);
    let contents = load("x.rules", rules, |spec| spec.strict = true).unwrap();
    assert_eq!(
        crate::support::lines(&contents.set),
        ["token", "kept", "folded\tnocase", "GET"]
    );
}
