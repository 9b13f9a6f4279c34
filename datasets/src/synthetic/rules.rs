//! Patterns shaped like the contents of HTTP rules.

use indexmap::map::{Entry, IndexMap};

use super::Rng;
use super::words::{EXTENSIONS, STEMS, words};
use crate::Pattern;

/// Bands of length, each with its share in thousandths: close to the HTTP rules of Emerging
/// Threats, whose median is 16 bytes, with a thin tail of long contents.
const LENGTHS: [(usize, usize, usize); 9] = [
    (2, 3, 10),
    (4, 6, 70),
    (7, 10, 160),
    (11, 15, 240),
    (16, 20, 210),
    (21, 28, 160),
    (29, 40, 95),
    (41, 64, 45),
    (65, 256, 10),
];

/// `None` if `count` distinct patterns of at most `max_length` bytes cannot be found.
pub(super) fn generate(count: usize, max_length: usize, seed: u64) -> Option<Vec<(Vec<u8>, bool)>> {
    let mut rng = Rng::new(seed, 2);
    let words = words();
    // Keyed by lower case, so that the count holds whether or not `nocase` is honoured.
    let mut distinct = IndexMap::new();
    let mut repeats_in_a_row = 0;
    while distinct.len() < count {
        let len = length(&mut rng, max_length);
        // Short text would match all over the background, and swamp any chosen density.
        let is_binary = len < 4 || rng.below(100) < 12;
        let bytes = if is_binary {
            binary(&mut rng, len)
        } else {
            text(&mut rng, &words, len)
        };
        let nocase = !is_binary && rng.below(100) < 55;
        match distinct.entry(Pattern::new(&bytes[..], true)) {
            Entry::Occupied(_) => repeats_in_a_row += 1,
            Entry::Vacant(place) => {
                place.insert((bytes, nocase));
                repeats_in_a_row = 0;
            }
        }
        if repeats_in_a_row > 10_000 {
            return None;
        }
    }
    Some(distinct.into_values().collect())
}

fn length(rng: &mut Rng, max_length: usize) -> usize {
    let mut draw = rng.below(1000);
    for (shortest, longest, share) in LENGTHS {
        if draw < share {
            return (shortest + rng.below(longest - shortest + 1)).min(max_length);
        }
        draw -= share;
    }
    max_length
}

fn binary(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    rng.fill_to(&mut bytes, len);
    for byte in &mut bytes {
        if len < 4 {
            *byte |= 0x80;
        } else if rng.below(4) == 0 {
            *byte = 0;
        }
    }
    bytes
}

/// Common words, ending in a few random letters as the name of an exploit or a host would.
fn text(rng: &mut Rng, words: &[&[u8]], len: usize) -> Vec<u8> {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789_ABCDEFX";
    const RARE: &[u8] = b"jkqxz_%$!@~+";
    let mut bytes = Vec::new();
    match rng.below(10) {
        0..2 => bytes.extend_from_slice(rng.pick(&STEMS).as_bytes()),
        2..5 => bytes.push(b'/'),
        5..7 => bytes.extend((0..3).map(|_| rng.pick(LETTERS))),
        _ => {}
    }
    while bytes.len() < len {
        bytes.extend_from_slice(rng.pick(words));
        match rng.below(8) {
            0 => bytes.extend_from_slice(rng.pick(&EXTENSIONS).as_bytes()),
            _ => bytes.push(rng.pick(b"//_-=&?. ")),
        }
    }
    bytes.truncate(len - 3);
    bytes.extend([rng.pick(LETTERS), rng.pick(RARE), rng.pick(LETTERS)]);
    bytes
}
