//! One table of cases, slid across every kind of seam.

use wattmatch_datasets::PatternSet;

use crate::support::{Input, Subject, check_reference, every, pattern_set};

const EXACT: bool = false;
const NOCASE: bool = true;
/// In no pattern.
const FILLER: u8 = b'#';

struct Case {
    name: &'static str,
    patterns: &'static [(&'static [u8], bool)],
    text: &'static [u8],
    /// Ids and ends, by end.
    matches: &'static [(u32, u64)],
}

#[rustfmt::skip]
const CASES: &[Case] = &[
    Case { name: "no patterns", patterns: &[], text: b"abc", matches: &[] },
    Case { name: "no text", patterns: &[(b"a", EXACT)], text: b"", matches: &[] },
    Case {
        name: "one byte",
        patterns: &[(b"a", EXACT), (b"a", NOCASE), (b"A", EXACT)],
        text: b"aAba",
        matches: &[(0, 1), (1, 1), (1, 2), (2, 2), (0, 4), (1, 4)],
    },
    Case {
        name: "prefixes of one another",
        patterns: &[
            (b"a", EXACT), (b"ab", EXACT), (b"abc", EXACT), (b"abcd", EXACT), (b"abcde", EXACT),
            (b"abcdefg", EXACT), (b"abcdefgh", EXACT), (b"abcdefghi", EXACT), (b"abcdefghij", EXACT),
        ],
        text: b"abcdefghi",
        matches: &[(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 7), (6, 8), (7, 9)],
    },
    Case {
        name: "suffixes of one another",
        patterns: &[(b"he", EXACT), (b"she", EXACT), (b"his", EXACT), (b"hers", EXACT), (b"ushers", EXACT)],
        text: b"ushers",
        matches: &[(0, 4), (1, 4), (3, 6), (4, 6)],
    },
    Case {
        name: "overlapping itself",
        patterns: &[(b"aa", EXACT), (b"aaaa", NOCASE)],
        text: b"aaaaA",
        matches: &[(0, 2), (0, 3), (0, 4), (1, 4), (1, 5)],
    },
    Case {
        name: "case",
        patterns: &[(b"Content-Type", EXACT), (b"content-type", NOCASE), (b"Get", EXACT), (b"get", NOCASE)],
        text: b"Content-TypE GET Content-Type Get",
        matches: &[(1, 12), (3, 16), (0, 29), (1, 29), (2, 33), (3, 33)],
    },
    Case {
        name: "only ASCII letters have case",
        patterns: &[(b"[", NOCASE), (b"a@", NOCASE), (b"\xC9tat", NOCASE), (b"location\r", NOCASE)],
        text: b"{A`\xE9tat location-\xC9TAT[",
        matches: &[(2, 21), (0, 22)],
    },
    Case {
        name: "nothing is a regular expression",
        patterns: &[(b"a.c", EXACT), (b"(", EXACT), (b"\\d+", NOCASE), (b"^a$", EXACT)],
        text: b"abc 1 a.c(\\D+^a$",
        matches: &[(0, 9), (1, 10), (2, 13), (3, 16)],
    },
    Case {
        name: "zeros and 0xFF",
        patterns: &[(b"a\0", EXACT), (b"\0\0\0\0", EXACT), (b"\xFF\xFF", NOCASE), (b"a\0\0\0\0\xFF", NOCASE)],
        text: b"A\0\0\0\0\xFF\xFF\0\0\0a",
        matches: &[(1, 5), (3, 6), (2, 7)],
    },
    Case {
        name: "what lies past the end is not zeros",
        patterns: &[(b"z\0", EXACT), (b"yz\0", EXACT), (b"xyz\0", EXACT), (b"xyz\0\0\0\0\0\0", EXACT)],
        text: b"xyz",
        matches: &[],
    },
    Case {
        name: "many that begin alike",
        patterns: &[
            (b"User-Agent: a", EXACT), (b"User-Agent: b", EXACT), (b"user-agent: b", NOCASE),
            (b"User-Agent: bc", EXACT), (b"User-Agent:", EXACT), (b"USER-Agent: b", EXACT), (b"user", NOCASE),
        ],
        text: b"User-Agent: bc",
        matches: &[(6, 4), (4, 11), (1, 13), (2, 13), (3, 14)],
    },
    Case {
        name: "longer than 64 bytes",
        patterns: &[
            (b"0123456789012345678901234567890123456789012345678901234567890123456789x", NOCASE),
            (b"0123456789012345678901234567890123456789012345678901234567890123456789y", NOCASE),
        ],
        text: b"0123456789012345678901234567890123456789012345678901234567890123456789X",
        matches: &[(0, 71)],
    },
];

impl Case {
    fn patterns(&self) -> PatternSet {
        pattern_set(self.patterns.iter().copied())
    }

    /// The text alone, then repeated with a prime period. Seams at any other spacing (chunks,
    /// work-items, vectors, segments, packets) thus fall at each of its offsets in turn.
    fn inputs(&self) -> [Input; 4] {
        let patterns = self.patterns();
        let period = [7, 11, 17, 23, 37, 73]
            .into_iter()
            .find(|&p| p > self.text.len());
        let period = period.unwrap();
        let mut unit = self.text.to_vec();
        unit.resize(period, FILLER);
        let slid = unit.repeat(150);
        let short = &slid[..period * (period + 1)];
        let cuts = every(period + 1, short.len());
        [
            Input::whole(&patterns, self.text),
            Input::whole(&patterns, &slid),
            Input::stream(&patterns, short, cuts.clone()),
            Input::packets(&patterns, short, cuts, 10),
        ]
    }
}

#[test]
fn the_naive_matcher_and_the_reference_agree_with_the_table() {
    for case in CASES {
        let inputs = case.inputs();
        let naive: Vec<_> = inputs[0].expected.iter().map(|m| (m.id, m.end)).collect();
        assert_eq!(naive, case.matches, "{}", case.name);
        assert_eq!(inputs[1].expected.len(), 150 * case.matches.len());
        check_reference(case.name, &case.patterns(), &inputs);
    }
}

#[test]
fn every_engine_with_every_value_passes_every_case() {
    let subjects: Vec<_> = Subject::all()
        .iter()
        .flat_map(Subject::variations)
        .collect();
    for case in CASES {
        let (patterns, inputs) = (case.patterns(), case.inputs());
        for subject in &subjects {
            subject.check(case.name, &patterns, &inputs);
        }
    }
}
