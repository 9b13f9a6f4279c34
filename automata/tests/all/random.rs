//! Seeded automata with every kind of element, loops included. The engines' tests use them too.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use wattmatch_automata::{AtTarget, Automaton, ByteSet, Element, Gate, Kind, Start};

fn kind(rng: &mut ChaCha8Rng) -> Kind {
    let sets =
        [&b"a"[..], b"b", b"ab", b"abc\xFF"].map(|bytes| ByteSet::from_iter(bytes.iter().copied()));
    let starts = [
        Start::None,
        Start::None,
        Start::None,
        Start::OfData,
        Start::AllInput,
    ];
    match rng.random_range(0..10) {
        0 => Kind::Counter {
            target: *[1, 2, 4, 70].choose(rng).unwrap(),
            at_target: *[AtTarget::Pulse, AtTarget::Latch, AtTarget::Roll]
                .choose(rng)
                .unwrap(),
        },
        1 | 2 => Kind::Gate(*[Gate::And, Gate::Or, Gate::Nor].choose(rng).unwrap()),
        sort => Kind::State {
            bytes: if sort == 3 {
                sets[0].complement()
            } else {
                *sets.choose(rng).unwrap()
            },
            start: *starts.choose(rng).unwrap(),
            latch: rng.random_ratio(1, 20),
        },
    }
}

/// An automaton, and a text that keeps it busy.
pub fn example(seed: u64, text_bytes: usize) -> (Automaton, Vec<u8>) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (count, mut elements) = (rng.random_range(2..30u32), Vec::<Element>::new());
    for place in 0..count {
        let mut element = Element::new(format!("e<{place}>"), kind(rng));
        // Only a state looks back at itself and later ones, so no loop is of logic alone.
        let reach = if element.is_state() && rng.random_ratio(1, 4) {
            count.min(place + 3)
        } else {
            place
        };
        let mut some = |most| {
            (0..rng.random_range(0..=most).min(reach))
                .map(|_| rng.random_range(reach.saturating_sub(6)..reach))
                .collect()
        };
        element.inputs = some(3);
        match element.kind {
            Kind::Counter { .. } => element.resets = some(1),
            _ => element.only_at_end = rng.random_ratio(1, 25),
        }
        // Twins give merging something to do.
        if let Some(twin) = elements
            .choose(rng)
            .filter(|twin| twin.is_state() && rng.random_ratio(1, 3))
        {
            element = Element {
                name: element.name,
                ..twin.clone()
            };
        }
        element.report = (place == count - 1 || rng.random_ratio(1, 3))
            .then(|| ["", "\"7\""][place as usize % 2].into());
        elements.push(element);
    }
    let mut text = Vec::new();
    while text.len() < text_bytes {
        let run = if rng.random_ratio(1, 40) { 200 } else { 1 };
        text.extend([*b"aabbc\xFF".choose(rng).unwrap()].repeat(run));
    }
    text.truncate(text_bytes);
    (Automaton::new(elements).unwrap(), text)
}
