//! Reading, writing and merging.

use wattmatch_automata::{Automaton, ByteSet, Kind, anml};

use crate::random::example;
use crate::support::{offsets, reports};

fn network(elements: &str) -> Result<Automaton, String> {
    anml::read(format!("<automata-network id='n'>\n{elements}</automata-network>").as_bytes())
        .map_err(|error| error.to_string())
}

fn state(id: &str, set: &str, children: &str) -> String {
    format!(
        "<state-transition-element id='{id}' symbol-set='{set}' start='all-input'>{children}</state-transition-element>"
    )
}

#[test]
fn counters_pulse_latch_and_roll() {
    for (mode, expected) in [
        ("pulse", &[1, 9][..]),
        ("latch", &[1, 2, 3, 4, 9]),
        ("roll", &[1, 4, 9]),
    ] {
        let counts = state("1", "[ab]", "<activate-on-match element='c:cnt'/>");
        let resets = state("2", "[rb]", "<activate-on-match element='c:rst'/>");
        let counter =
            format!("<counter id='c' target='2' at-target='{mode}'><report-on-target/></counter>");
        assert_eq!(
            offsets(
                &network(&(counts + &resets + &counter)).unwrap(),
                b"aaxaarabaa"
            ),
            expected,
            "{mode}"
        );
    }
}

#[test]
fn gates_follow_their_inputs_on_the_same_byte() {
    let feeds = "<activate-on-match element='g'/>";
    let inputs = state("1", "[ab]", feeds) + &state("2", "[bc]", feeds);
    for (tag, extra, expected) in [
        ("and", "", &[1][..]),
        ("or", "", &[0, 1, 2, 4]),
        ("nor", "", &[3]),
        ("or", "high-only-on-eod='true'", &[4]),
    ] {
        let gate = format!("<{tag} id='g' {extra}><report-on-high/></{tag}>");
        assert_eq!(
            offsets(&network(&(gate + &inputs)).unwrap(), b"abcda"),
            expected,
            "{tag}"
        );
    }
}

#[test]
fn symbol_sets_mean_what_they_say() {
    for (text, members, complement) in [
        ("*", &b""[..], true),
        (".", b"\n", true),
        ("A", b"A", false),
        ("^", b"^", false),
        (r"[^\x0a\x0D]", b"\n\r", true),
        ("[-a-c*.^-]", b"-abc*.^", false),
        (r"[\x30-\x32\t\D\]]", b"012\tD]", false),
        (r"\s[&amp;&lt;]", b"\t\n\x0b\x0c\r &<", false),
    ] {
        let set = ByteSet::from_iter(members.iter().copied());
        let Kind::State { bytes, .. } = network(&state("s", text, "")).unwrap().elements()[0].kind
        else {
            unreachable!()
        };
        assert_eq!(
            bytes,
            if complement { set.complement() } else { set },
            "{text}"
        );
    }
}

#[test]
fn a_fault_is_named_with_its_line_and_column() {
    let edge = |to: &str| {
        state(
            "s",
            "a",
            &format!("\n  <activate-on-match element='{to}'/>"),
        )
    };
    for (elements, expected) in [
        ("<nand id='x'/>".into(), "2:1: <nand> is not known"),
        (edge("nowhere"), "3:3: the edge leads to `nowhere`"),
        (
            edge("c") + "<counter id='c' target='1'/>",
            "3:3: name a port",
        ),
        (edge("s:cnt"), "3:3: `s` is no counter"),
        (state("s", "a", "<report-on-high/>"), "has no meaning here"),
        (state("s", "[a", ""), "a `[` has no `]`"),
        (state("s", "a", "").repeat(2), "is used twice"),
        ("<counter id='c' target='0'/>".into(), "from 1 to"),
        ("<or id='x' strat='none'/>".into(), "no attribute `strat`"),
        ("<inverter id='x'/>".into(), "exactly one input"),
        (
            "<or id='x'><activate-on-high element='x'/></or>".into(),
            "2:1: this is on a loop",
        ),
    ] {
        let message = network(&elements).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    assert!(
        anml::read(&b"<anml><automata-network>"[..])
            .unwrap_err()
            .message
            .contains("cut off")
    );
    assert!(
        anml::read(&b"text"[..])
            .unwrap_err()
            .message
            .contains("not ANML")
    );
}

#[test]
fn writing_and_merging_change_no_report() {
    let (mut before, mut after) = (0, 0);
    for seed in 0..500 {
        let (automaton, text) = example(seed, 300);
        assert_eq!(
            anml::read(anml::write(&automaton).as_bytes()).as_ref(),
            Ok(&automaton),
            "seed {seed}"
        );
        let merged = automaton.merged();
        assert_eq!(
            reports(&merged, &text),
            reports(&automaton, &text),
            "seed {seed}"
        );
        (before, after) = (
            before + automaton.elements().len(),
            after + merged.elements().len(),
        );
    }
    assert!(after < before * 19 / 20, "{before} to {after}");
}
