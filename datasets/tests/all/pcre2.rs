//! Our reading of expressions against PCRE2's own.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use regex_automata::dfa::{Automaton, OverlappingState};
use wattmatch_datasets::Expression;

use crate::support::rng;

const BYTES: &[u8] = b"aAbBzZ09_ -]\n\r\t\x0b\x85\xa0\xe9.{";
const ATOMS: &str = r"a A b Z 0 _ - ] } { {x} . \. \d \D \w \W \s \S \h \H \v \V \n \x41 \x{62} \xe9 \101 \cI \e \- \Qa.\E \x20";
const ASSERTIONS: &str = r"^ $ \b \B \A \z \Z (?i) (?-i) (?s) (?m) (?#c)";
const MEMBERS: &str = r"a B z 0 _ a-z A-Z 0-9 Z-a \x00-\x2f \x80-\xff \d \D \w \W \s \S \h \V \n \] \- \b . [ && $ [:upper:] [:^upper:] [:lower:] [:^lower:] [:alpha:] [:^alpha:] [:punct:] [:^space:] [:word:] [:xdigit:] [:^xdigit:] [:print:] \Qa-z\E";
const REPEATS: &str = "* + ? *? +? ?? {2} {1,} {0,2} {1,3}? {0}";

fn pick(rng: &mut ChaCha8Rng, words: &'static str) -> &'static str {
    Vec::from_iter(words.split(' ')).choose(rng).unwrap()
}

fn expression(rng: &mut ChaCha8Rng, depth: u32) -> String {
    let mut text = String::new();
    for _ in 0..rng.random_range(1..4) {
        match rng.random_range(0..12) {
            0 | 1 => {
                text += pick(rng, ASSERTIONS);
                continue;
            }
            2 | 3 if depth < 2 => {
                text += &format!(
                    "{}{})",
                    pick(rng, "( (?: (?i: (?-i: (?s: (?x:"),
                    expression(rng, depth + 1)
                )
            }
            4 if !text.is_empty() => text += &format!("|{}", pick(rng, ATOMS)),
            5..=7 => {
                text += pick(rng, "[ [ [^ [] [^]");
                (0..rng.random_range(1..3)).for_each(|_| text += pick(rng, MEMBERS));
                text += pick(rng, "] ] ] -]");
            }
            8 => text += " ",
            _ => text += pick(rng, ATOMS),
        }
        if rng.random_bool(0.3) {
            text += pick(rng, REPEATS);
        }
    }
    text
}

/// Every end of a match, by the rule that [`Expression::dfa`] states.
fn ends(dfa: &impl Automaton, text: &[u8]) -> Vec<usize> {
    let (mut state, mut ends) = (OverlappingState::start(), Vec::new());
    while let Some(found) = dfa
        .try_search_overlapping_fwd(&text.into(), &mut state)
        .ok()
        .and_then(|()| state.get_match())
    {
        if found.pattern().as_usize() == 0 || text[found.offset()..] == *b"\n" {
            ends.push(found.offset());
        }
    }
    ends.dedup();
    ends
}

#[test]
fn expressions_match_where_pcre2_does() {
    const LEN: usize = 5;
    let (mut compared, mut matching, mut faults) = (0, 0, Vec::new());
    for seed in 0..4000 {
        let mut rng = rng(seed);
        let (body, flags) = (expression(&mut rng, 0), pick(&mut rng, "  i i s m x im"));
        // A match that ends with `left` bytes to go.
        let theirs =
            |left| pcre2::bytes::Regex::new(&format!(r"(?{flags}:{body})(?=[\s\S]{{{left}}}\z)"));
        let Ok(theirs) = Result::<Vec<_>, _>::from_iter((0..=LEN).map(theirs)) else {
            continue;
        };
        let dfa = match Expression::new(0, body.as_bytes(), flags.as_bytes()) {
            Ok(ours) => ours.dfa().ok(),
            Err(reason) if reason.contains("match nothing") => None,
            Err(_) => continue,
        };
        compared += 1;
        for _ in 0..40 {
            let text = Vec::from_iter((0..LEN).map(|_| *BYTES.choose(&mut rng).unwrap()));
            let expected =
                Vec::from_iter((0..=LEN).filter(|end| theirs[LEN - end].is_match(&text).unwrap()));
            let found = dfa.as_ref().map_or(Vec::new(), |dfa| ends(dfa, &text));
            matching += usize::from(!expected.is_empty());
            if found != expected {
                faults.push(format!(
                    "/{body}/{flags} on {}: {found:?}, not {expected:?}",
                    text.escape_ascii()
                ));
                break;
            }
        }
    }
    println!("{compared} expressions, {matching} texts with a match");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(compared > 2000 && matching > 20_000);
}
