//! What programs report, and what is refused.

use serde_json::json;
use wattmatch_automata::rapid::{self, Compiled};

use crate::support::offsets;

fn compile(source: &str, arguments: serde_json::Value) -> Result<Compiled, String> {
    rapid::compile(source, arguments.as_object().unwrap()).map_err(|error| error.to_string())
}

/// `^` stands for FF and `$` for FE.
fn run(compiled: &Compiled, text: &str) -> Vec<usize> {
    let marker = |byte| match byte {
        b'^' => 0xFF,
        b'$' => 0xFE,
        byte => byte,
    };
    let text = Vec::from_iter(text.bytes().map(marker));
    let found = offsets(&compiled.automaton, &text);
    assert_eq!(offsets(&compiled.automaton.merged(), &text), found);
    found
}

const MACROS: &str = "
macro word(String s) { foreach (char c : s) c == input(); }
macro times(int n, char c) { if (n > 0) { c == input(); times(n - 1, c); } }
macro early() { 'a' == input(); report; 'b' == input(); }
";

#[test]
fn statements_report_where_the_language_says() {
    let cases: &[(&str, &str, &[usize])] = &[
        ("word(\"ab\"); report;", "ab^ab", &[4]),
        ("'a' != input(); report;", "^a^b^^", &[3]),
        ("'*' == input(); report;", "^a^*", &[3]),
        ("ALL_INPUT != input(); report;", "^a^^", &[]),
        (
            "'\\o141' == input() && input() == '\\x62'; report;",
            "^ab",
            &[2],
        ),
        (
            "'a' != input() || 'a' == input() && 'b' == input(); report;",
            "^c^ab^ac",
            &[1, 4],
        ),
        (
            "('a' != input()) & ('b' != input()); report;",
            "^a^b^c",
            &[5],
        ),
        (
            "!('a' == input() && 'b' == input()); report;",
            "^ab^ax^xb",
            &[5, 8],
        ),
        (
            "!('a' == input() || 'b' == input()); report;",
            "^a^b^c",
            &[5],
        ),
        (
            "if ('a' == input()) 'b' == input(); else 'c' == input(); report;",
            "^ab^xc^ac",
            &[2, 5],
        ),
        ("while (input() != 'c'); report;", "^abc^a^c", &[3, 7]),
        (
            "while ('a' == input()) 'b' == input(); report;",
            "^ababx^ax",
            &[5],
        ),
        (
            "int n = 0; while (n < 3) { 'a' == input(); n = n + 1; } report;",
            "^aaaa",
            &[3],
        ),
        (
            "either { word(\"ab\"); } orelse { ALL_INPUT == input(); word(\"b\"); } report;",
            "^ab",
            &[2, 2],
        ),
        (
            "String[] all = {\"a\", \"bb\",}; some (String s : all) word(s); report;",
            "^a^bb",
            &[1, 4],
        ),
        (
            "foreach (int n : Integer.range(1, 3)) times(n * 2 % 3, 'a'); report;",
            "^aaaa",
            &[3],
        ),
        (
            "String s = \"xaby\"; char c = s.charAt(0); word(s.sub(1, s.length() - 1)); c == input(); report;",
            "^abx",
            &[3],
        ),
        ("early(); 'c' == input(); report;", "^abc", &[1, 3]),
        ("false; report;", "^a", &[]),
        (
            "whenever ('a' == input()) word(\"b\"); report;",
            "ab^xab^ab",
            &[5, 8],
        ),
        (
            "whenever ('a' == input()) { report; break; }",
            "^xaa^aa",
            &[2, 5],
        ),
        (
            "whenever (ALL_INPUT == input()) { word(\"ab\"); report; }",
            "abab",
            &[3],
        ),
        (
            "Counter c; foreach (char x : \"abcd\") if (x != input()) c.count(); if (c <= 1) report;",
            "^axcd$^axxd$^abcd^a$",
            &[5, 19],
        ),
        (
            "Counter c; whenever ('a' == input()) c.count(); if (c == 2) report;",
            "^a$a$a$",
            &[4],
        ),
        (
            "Counter c; whenever ('a' == input()) c.count(); if (c == 2) ; else report;",
            "^a$a$a$",
            &[2, 6],
        ),
        (
            "Counter c; whenever ('a' == input()) c.count(); if (c != 2 && 3 > c) report;",
            "^a$a$a$",
            &[2],
        ),
        ("Counter c; c >= 0; report;", "^$", &[1]),
        (
            "Counter c; whenever ('a' == input()) c.count(); whenever (c > 1) report;",
            "^aax^a",
            &[2, 3],
        ),
    ];
    for (body, text, expected) in cases {
        let compiled = compile(
            &format!("{MACROS} network () {{ {{ {body} }} }}"),
            json!({}),
        );
        assert_eq!(run(&compiled.unwrap(), text), *expected, "{body}");
    }
    let once = "network () { Counter c; whenever ('a' == input()) c.count(); whenever (c > 1) { report; break; } }";
    assert_eq!(run(&compile(once, json!({})).unwrap(), "^aaxx^aax"), [2, 7]);
    let apart = "network () { 'a' == input(); { 'b' == input(); report; } }";
    assert_eq!(run(&compile(apart, json!({})).unwrap(), "^b^ab"), [1]);
}

/// The listing is read from the paper, which lies beside the data, and is not kept here.
#[test]
fn figure_1_of_the_paper_compiles() {
    let Some(paper) = wattmatch_testing::beside_data("papers/rapid.txt") else {
        return;
    };
    let paper = std::fs::read_to_string(paper).unwrap();
    let lines = paper.split("```").nth(1).unwrap().lines();
    let listing: Vec<_> = lines
        .map(|line| line.trim_start_matches(|c: char| c.is_ascii_digit()))
        .collect();
    let (listing, arguments) = (listing.join("\n"), json!({ "set": ["ab"] }));
    let compiled = compile(&listing, arguments.clone()).unwrap();
    assert_eq!(compiled.lines, 15);
    assert_eq!(run(&compiled, &("^ab".repeat(128) + "$^ab$")), [388]);

    let compiled = compile(&listing.replace("128", "1"), arguments).unwrap();
    for (text, expected) in [
        ("^ab^xaxb$", &[8][..]),
        ("^ab^ab", &[]),
        ("^ab^xa^b$", &[]),
        ("^ab^ab^ab$$", &[9, 10]),
    ] {
        assert_eq!(run(&compiled, text), expected, "{text}");
    }
}

#[test]
fn arguments_have_real_values_and_debug_prints_them() {
    let source = "network (String s, char c, int[] n, bool b) {\r\n debug(s); debug(c); debug(n); debug(b); }";
    let compiled = compile(
        source,
        json!({ "s": [255, 97], "c": "x", "n": [-1, 2], "b": true }),
    )
    .unwrap();
    assert_eq!(
        compiled.debug,
        [
            "2:2: s = \"\\xffa\"",
            "2:12: c = 'x'",
            "2:22: n = {-1, 2}",
            "2:32: b = true"
        ]
    );
    let source = "network (int n) { ; }";
    assert!(
        compile(source, json!({}))
            .unwrap_err()
            .starts_with("1:14: `n` has no value")
    );
    assert!(
        compile(source, json!({ "n": "1" }))
            .unwrap_err()
            .contains("not of type int")
    );
    assert!(
        compile(source, json!({ "n": 1, "m": 1 }))
            .unwrap_err()
            .contains("no parameter `m`")
    );
}

#[test]
fn a_fault_is_named_with_its_line_and_column() {
    for (body, expected) in [
        ("report }", "2:8: expected `;`, not `}`"),
        ("x == input();", "2:1: `x` is not declared"),
        (
            "0x40 == input();",
            "2:6: `==` does not apply to int and input()",
        ),
        ("input();", "2:1: expected a condition"),
        (
            "true && 'a' == input();",
            "2:6: `&&` does not apply to bool and a test of the input",
        ),
        (
            "!('a' == input() || 'a' == input() && 'b' == input());",
            "differ in length",
        ),
        ("int n = 'a';", "2:5: `n` is of type int"),
        ("int n; n == 1;", "2:8: `n` has no value yet"),
        ("1 % 0 == 0;", "2:3: this overflows, or divides by zero"),
        ("'\\0' == input();", "2:1: an escape here is not known"),
        ("nothing();", "2:1: no macro `nothing`"),
        ("break;", "inside a `whenever`"),
        (
            "String s = \"a\"; s.charAt(1) == input();",
            "2:17: this lies outside",
        ),
        (
            "{ Counter c; whenever (c < 1) c.count(); report; }",
            "on the same byte",
        ),
        (
            "{ report; whenever (ALL_INPUT == input()); }",
            "2:3: a thread can get here before",
        ),
        ("/* ", "2:1: this comment is never closed"),
    ] {
        let message = compile(&format!("network () {{\n{body} }}"), json!({})).unwrap_err();
        assert!(message.contains(expected), "{body}: {message}");
    }
}

#[test]
fn a_runaway_program_meets_a_limit() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let nested = format!(
        "network () {{ {}true{}; }}",
        "(".repeat(50_000),
        ")".repeat(50_000)
    );
    let chained = format!("network () {{ true{}; }}", " && true".repeat(50_000));
    let calls = format!(
        "network () {{ String s; {}1{}; }}",
        "s.f(".repeat(50_000),
        ")".repeat(50_000)
    );
    for (source, expected) in [
        ("macro m() { m(); } network () { m(); }", "4000 deep"),
        (
            "macro m(int n) { if (n > 0) { m(n - 1); m(n - 1); } } network () { m(60); }",
            "20 million steps",
        ),
        ("network () { while (true) ; }", "20 million steps"),
        (
            "network () { while (true) 'a' == input(); }",
            "500,000 elements",
        ),
        (
            "network () { foreach (int n : Integer.range(0, 0x7FFFFFFFFFFF)) ; }",
            "20 million steps",
        ),
        (&nested, "4000 deep"),
        (&chained, "4000 deep"),
        (&calls, "4000 deep"),
        (&format!("network () {}", "{".repeat(50_000)), "4000 deep"),
    ] {
        let message = compile(source, json!({})).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
