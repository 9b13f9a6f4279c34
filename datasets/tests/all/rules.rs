use rand::Rng;
use wattmatch_datasets::{Error, LoadedPatterns, Pattern, PatternSet, PatternSpec, Select};

use crate::support::{Folder, assert_mentions, lines, rng, saved_forms};

const HEADER: &str = "alert tcp any any -> any any";

fn load(text: impl AsRef<[u8]>, adjust: fn(&mut PatternSpec)) -> Result<LoadedPatterns, Error> {
    let folder = Folder::new();
    let mut spec = PatternSpec::new(folder.save("file", text));
    adjust(&mut spec);
    spec.inspect()
}

#[track_caller]
fn assert_gives(text: impl AsRef<[u8]>, adjust: fn(&mut PatternSpec), expected: &[&str]) {
    let shown = String::from_utf8_lossy(text.as_ref()).into_owned();
    let loaded = load(text, adjust).unwrap();
    assert_eq!(loaded.warnings, [""; 0], "{shown}");
    assert_eq!(lines(&loaded.set), expected, "{shown}");
}

#[test]
fn each_form_of_content_gives_its_bytes() {
    for (options, expected) in [
        (r#"content: "a|0d0A| b|3B||3a|";"#, "a|0D 0A 20|b;:"),
        (r#"content:"\"\;\\\:";"#, r#"";\:"#),
        (r#"content:"a\\"; sid:1;"#, r"a\"),
        (r#"content:"\x41\n\q";"#, "A|0A|q"),
        (r#"content:"a;b,c)";"#, "a;b,c)"),
        (r#"uricontent:"/|41|b"; http_uri; nocase;"#, "/ab\tnocase"),
        (r#"content:"Ab",depth 4, nocase;"#, "ab\tnocase"),
        (r#"content:"Ab"; nocase"#, "ab\tnocase"),
        (r#"content:"ab""#, "ab"),
        (r#"content:"ab",width 16;"#, "|00|a|00|b"),
        (r#"content:"a",width 32,endian little;"#, "a|00 00 00|"),
        (r#"content:"ab"; content:! "longer"; nocase;"#, "ab"),
        (r#"content:"x"; content:"one"; content:"two";"#, "one"),
        (
            r#"content:"ab"; fast_pattern:only; content:"longer";"#,
            "ab",
        ),
        (r#"content:"a|00|bcd"; fast_pattern: 1, 2;"#, "|00|b"),
        (
            r#"content:"abcd",fast_pattern,fast_pattern_offset 1,fast_pattern_length 2;"#,
            "bc",
        ),
        (r#"msg:"(content:\"no\"\; 🙂)"; content:"a";"#, "a"),
        (
            r#"msg:"a; b # c"; reference:url,x.org/a_(b)#c; content:"a";"#,
            "a",
        ),
        (r#"pcre:"/["']\;content:"no"\;/i"; content:"a";"#, "a"),
        (r#"pcre:!"/a";b(\/")/"; content:"a"; pcre:"m@x"y@i""#, "a"),
        (
            r#"protected_content:"00FF"; regex:"/longer/"; content:"a";"#,
            "a",
        ),
    ] {
        assert_gives(format!("{HEADER} ({options})"), |_| {}, &[expected]);
    }
}

#[test]
fn all_takes_whole_contents_that_are_not_negated() {
    let rule = r#"alert http (content:"abc"; fast_pattern:0,1; content:!"no"; uricontent:"d";)"#;
    assert_gives(rule, |spec| spec.select = Some(Select::All), &["abc", "d"]);
}

const LAYOUTS: &str = r#"; a comment
portvar WEB [80, 81]
# alert your admin (really)
alert tcp any any -> any [3690, 9418] ( \
    content:"con\
    tinued"; \
    sid:1;)
#alert tcp any any <> any any (content:"off1";)
# alert udp any any -> any any (msg:"x"; \
#     content:"off2";)
/* alert tcp any any -> any any (content:"no";)
#*/
#begin
alert tcp any any -> any any (content:"no";)
#end
alert http
(
    msg:"x"; # content:"no";
    # content:"no, no";
    /* content:"no, no, no"; */
    content:
        "Multi", # why
        nocase;
    sid:2
)
# alert http (
#     content:"off3";
# )
  redalert ip any any -> any any (content:"custom";) # done
alert (content:"short";) drop file (content:"second";)
"#;

#[test]
fn rules_may_be_laid_out_and_saved_in_any_way() {
    for form in saved_forms(LAYOUTS) {
        assert_gives(
            &form,
            |_| {},
            &["continued", "multi\tnocase", "custom", "short", "second"],
        );
        assert_eq!(load(&form, |_| {}).unwrap().counts.rules_disabled, 3);
        let all = [
            "continued",
            "off1",
            "off2",
            "multi\tnocase",
            "off3",
            "custom",
            "short",
            "second",
        ];
        assert_gives(&form, |spec| spec.disabled = true, &all);
    }
}

#[test]
fn a_bad_rule_is_reported_and_spares_its_neighbours() {
    let too_long = format!(r#"alert (content:"{}";)"#, "a".repeat(65_536));
    for (bad, part) in [
        (r#"alert (content:"open; sid:1;)"#, "never closed"),
        (r#"alert (msg:"open; content:"a";)"#, "never closed"),
        (r#"alert (content:"open; content:"a";)"#, "never closed"),
        (r#"alert (pcre:"/open/; content:"a";)"#, "never closed"),
        (r#"alert (content:"a"; sid:1;"#, "no closing parenthesis"),
        (r#"alert (content:"a"; \"#, "no closing parenthesis"),
        (r#"alert (content:"a" nocase;)"#, "add a semicolon"),
        (r#"alert (flow:established content:"a";)"#, "run together"),
        (r#"alert (content:"|0|";)"#, "pairs of hex digits"),
        (r#"alert (content:"|00";)"#, "never closed"),
        (r#"alert (content:"";)"#, "empty"),
        (r#"alert (content:a;)"#, "no quotes"),
        (r#"alert (nocase; content:"a";)"#, "no content before"),
        (r#"alert (content:"ab"; fast_pattern:1,2;)"#, "do not fit"),
        (r#"alert tcp any -> any (content:"a";)"#, "header"),
        (
            "alert (\ncontent:\"|x|\";\ncontent:\"a\";\n)",
            "pairs of hex digits",
        ),
        ("stray words", "not a rule"),
        (&too_long, "65,535"),
    ] {
        let text = format!("{HEADER} (content:\"before\";)\n{bad}\n{HEADER} (content:\"after\";)");
        let loaded = load(&text, |_| {}).unwrap();
        assert_eq!(lines(&loaded.set), ["before", "after"], "{bad}");
        assert_eq!(
            (loaded.counts.rules_malformed, loaded.warnings.len()),
            (1, 1),
            "{bad}"
        );
        assert_mentions(&loaded.warnings[0], "file:2: ");
        assert_mentions(&loaded.warnings[0], part);
        assert_mentions(
            load(&text, |spec| spec.strict = true).unwrap_err(),
            "file:2: ",
        );
    }
}

#[test]
fn text_that_hides_rules_is_reported() {
    for (line, part) in [
        ("/* open", "*/"),
        ("#begin", "#end"),
        ("include a.rules", "folder"),
    ] {
        let loaded = load(format!("alert (content:\"a\";)\n{line}\n"), |_| {}).unwrap();
        assert_mentions(&loaded.warnings[0], "file:2: ");
        assert_mentions(&loaded.warnings[0], part);
    }
}

#[test]
fn each_sign_of_http_counts() {
    for (start, is_http) in [
        ("alert http (", true),
        ("alert tcp any any -> any $HTTP_PORTS (", true),
        ("alert tcp any [25, 80] -> any any (", true),
        ("alert tcp any any -> $HTTP_SERVERS any (", true),
        ("alert (metadata:policy x, service http;", true),
        ("alert (service:ftp,http;", true),
        ("alert (http.header.raw;", true),
        ("alert (http_uri;", true),
        ("alert (urilen:5;", true),
        ("alert (pcre:\"/a/iU\";", true),
        ("alert tcp any 8080 -> any !$HTTP_PORTS (", false),
        ("alert tcp any any -> any ![25,80] (", false),
        ("alert (file_data; pcre:\"/U/iR\"; msg:\"http_uri\";", false),
    ] {
        let rule = format!("{start} content:\"a\";)");
        assert_gives(
            rule,
            |spec| spec.http_only = true,
            if is_http { &["a"] } else { &[] },
        );
    }
}

#[test]
fn every_rule_is_accounted_for() {
    let text = r#"alert http (content:"kept";)
        alert http (content:"kept";)
        alert http (content:!"absent";)
        alert http (content:"x";)
        alert ftp (content:"other";)
        alert http (content:"|";)
        # alert http (content:"off";)"#;
    let loaded = load(text, |spec| {
        (spec.http_only, spec.min_length) = (true, Some(2))
    })
    .unwrap();
    let expected = serde_json::json!({
        "rules": 5, "rules_kept": 1, "rules_merged": 1, "rules_without_content": 1,
        "rules_not_http": 1, "rules_outside_lengths": 1, "rules_left_out": 0, "patterns_left_out": 0, "rules_malformed": 1, "rules_disabled": 1,
        "patterns_read": 3, "patterns_merged": 1, "patterns_outside_lengths": 1,
    });
    assert_eq!(serde_json::to_value(loaded.counts).unwrap(), expected);
}

#[test]
fn any_contents_survive_being_written_as_rules() {
    let mut rng = rng(2);
    for _ in 0..300 {
        let mut text = String::new();
        let mut patterns = Vec::new();
        for _ in 0..4 {
            let gap = [" ", "", "\n  ", " \\\n  ", " # note\n"][rng.random_range(0..5)];
            text += &format!("{HEADER} ({gap}");
            for _ in 0..rng.random_range(1..4) {
                let awkward = b"\";\\:|,()#/* a";
                let byte = |_| {
                    *awkward
                        .get(rng.random_range(0..20))
                        .unwrap_or(&rng.random())
                };
                let bytes: Vec<u8> = (0..1 + patterns.len() % 7).map(byte).collect();
                text += "content:\"";
                for &byte in &bytes {
                    text += &match (char::from(byte), rng.random_range(0..4)) {
                        (_, 0) => format!("|{byte:02x}|"),
                        (special @ ('"' | ';' | '\\' | ':'), _) => format!("\\{special}"),
                        (plain @ ' '..='{', _) => plain.into(),
                        _ => format!("| {byte:02X} |"),
                    };
                }
                let modifier = ["", ",nocase", "; depth:9; nocase"][rng.random_range(0..3)];
                text += &format!("\"{modifier};{gap}pcre:\"/\"\\;/\";{gap}");
                patterns.extend(Pattern::new(bytes, !modifier.is_empty()));
            }
            text += ")\n";
        }
        let loaded = load(&text, |spec| spec.select = Some(Select::All)).unwrap();
        assert_eq!(loaded.set, PatternSet::from_iter(patterns), "{text}");
    }
}
