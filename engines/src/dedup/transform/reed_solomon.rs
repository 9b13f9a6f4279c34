//! A shortened Reed-Solomon code over GF(256), with its parity at the start of each block.
//!
//! Byte `i` of a block is the coefficient of `x^i`, and the syndromes are its values at the first
//! powers of 2. Decoding is by Berlekamp and Massey, and Forney.

use std::ops::Range;

pub const MAX_STRENGTH: usize = 8;
const MAX_PARITY: usize = 2 * MAX_STRENGTH;

/// The lowest coefficient first.
type Polynomial = [u8; MAX_PARITY + 1];

#[derive(Clone, Copy, Debug)]
pub struct ReedSolomon {
    /// How many wrong bytes of a block it corrects.
    pub strength: usize,
}

/// The powers of 2 modulo 0x11D, twice over, and their logarithms.
static FIELD: ([u8; 510], [u8; 256]) = {
    let (mut powers, mut logs) = ([0; 510], [0; 256]);
    let (mut symbol, mut log) = (1u8, 0);
    while log < 255 {
        (powers[log], powers[log + 255], logs[symbol as usize]) = (symbol, symbol, log as u8);
        (symbol, log) = (symbol << 1 ^ ((symbol >> 7) * 0x1D), log + 1);
    }
    (powers, logs)
};

/// Each symbol times each of the first powers of 2.
static MULTIPLES: [[u8; 256]; MAX_PARITY] = {
    let mut table = [[0; 256]; MAX_PARITY];
    let mut entry = 0;
    while entry < 255 * MAX_PARITY {
        let (power, log) = (entry / 255, entry % 255);
        table[power][FIELD.0[log] as usize] = FIELD.0[log + power];
        entry += 1;
    }
    table
};

fn log(symbol: u8) -> usize {
    FIELD.1[usize::from(symbol)].into()
}

/// `symbol` times 2 to the `power`, which is at most 255.
fn raised(symbol: u8, power: usize) -> u8 {
    if symbol == 0 {
        0
    } else {
        FIELD.0[log(symbol) + power]
    }
}

fn times(a: u8, b: u8) -> u8 {
    if b == 0 { 0 } else { raised(a, log(b)) }
}

/// The value of a polynomial at 2 to the `power`.
fn value_at(coefficients: &[u8], power: usize) -> u8 {
    coefficients
        .iter()
        .rev()
        .fold(0, |value, next| raised(value, power) ^ next)
}

/// A codeword has 255 bytes at most, so a longer chunk is several of even length.
fn blocks(chunk: usize) -> impl Iterator<Item = Range<usize>> {
    let count = chunk.div_ceil(255);
    let start = move |n: usize| n * (chunk / count) + n.min(chunk % count);
    (0..count).map(move |n| start(n)..start(n + 1))
}

fn find_syndromes(block: &[u8], syndromes: &mut [u8]) {
    for (pair, [even, odd]) in syndromes
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(MULTIPLES.as_chunks().0)
    {
        let step =
            |[a, b]: [u8; 2], byte: &u8| [even[usize::from(a)] ^ byte, odd[usize::from(b)] ^ byte];
        *pair = block.iter().rev().fold([0; 2], step);
    }
}

/// The shortest polynomial that generates the syndromes, and its length: the count of errors.
fn locator(syndromes: &[u8]) -> (Polynomial, usize) {
    let one: Polynomial = std::array::from_fn(|n| u8::from(n == 0));
    let (mut now, mut earlier, mut earlier_miss) = (one, one, 1);
    let (mut errors, mut shift) = (0, 1);
    for n in 0..syndromes.len() {
        let miss = (0..=errors).fold(0, |miss, k| miss ^ times(now[k], syndromes[n - k]));
        let before = now;
        let scale = raised(miss, 255 - log(earlier_miss));
        for (own, &term) in now[shift..=syndromes.len()].iter_mut().zip(&earlier) {
            *own ^= times(term, scale);
        }
        shift += 1;
        if miss != 0 && 2 * errors <= n {
            (errors, earlier, earlier_miss, shift) = (n + 1 - errors, before, miss, 1);
        }
    }
    (now, errors)
}

/// What to add at each of the distinct `places` to give these syndromes, if any values do.
fn values(syndromes: &[u8], places: &[usize], mut add: impl FnMut(usize, u8)) {
    let mut evaluator = [0; MAX_PARITY];
    let evaluator = &mut evaluator[..places.len()];
    evaluator.copy_from_slice(&syndromes[..places.len()]);
    for &place in places {
        (1..places.len())
            .rev()
            .for_each(|k| evaluator[k] ^= raised(evaluator[k - 1], place));
    }
    for &place in places {
        let others = places.iter().filter(|&&other| other != place);
        let divisor = others.fold(1, |all, &other| {
            times(all, 1 ^ FIELD.0[other + 255 - place])
        });
        add(
            place,
            raised(value_at(evaluator, 255 - place), 255 - log(divisor)),
        );
    }
}

/// Undoes the wrong bytes of the message that `syndromes` point to, if they point to few enough.
fn correct(message: &mut [u8], syndromes: &[u8]) {
    let parity = syndromes.len();
    let (locator, errors) = locator(syndromes);
    let (mut places, mut found) = ([0; MAX_STRENGTH], 0);
    let tried = match errors {
        1 => log(locator[1])..log(locator[1]) + 1,
        2.. if 2 * errors <= parity => 0..parity + message.len(),
        _ => return,
    };
    for place in tried.filter(|place| value_at(&locator[..=errors], 255 - place) == 0) {
        places[found] = place;
        found += 1;
    }
    if found == errors {
        values(syndromes, &places[..found], |place, error| {
            if let Some(byte) = message.get_mut(place.wrapping_sub(parity)) {
                *byte ^= error;
            }
        });
    }
}

impl ReedSolomon {
    fn parity(self) -> usize {
        2 * self.strength
    }

    pub fn sizes(self, chunk: usize) -> (usize, usize) {
        let parity = self.parity() * blocks(chunk).count();
        (chunk.saturating_sub(parity), parity)
    }

    pub fn split(self, chunk: &[u8], basis: &mut [u8], deviation: &mut [u8]) {
        let parity = self.parity();
        for (n, block) in blocks(chunk.len()).enumerate() {
            let syndromes = &mut deviation[parity * n..][..parity];
            find_syndromes(&chunk[block.clone()], syndromes);
            let message = &mut basis[block.start - parity * n..][..block.len() - parity];
            message.copy_from_slice(&chunk[block][parity..]);
            correct(message, syndromes);
        }
    }

    pub fn join(self, basis: &[u8], deviation: &[u8], chunk: &mut [u8]) {
        let parity = self.parity();
        let places: [usize; MAX_PARITY] = std::array::from_fn(|place| place);
        for (n, block) in blocks(chunk.len()).enumerate() {
            let message = &basis[block.start - parity * n..][..block.len() - parity];
            let syndromes = &deviation[parity * n..][..parity];
            let block = &mut chunk[block];
            block[..parity].fill(0);
            block[parity..].copy_from_slice(message);
            correct(&mut block[parity..], syndromes);
            // The parity bytes make up what the message leaves of the syndromes.
            let rest = &mut [0; MAX_PARITY][..parity];
            find_syndromes(block, rest);
            rest.iter_mut()
                .zip(syndromes)
                .for_each(|(rest, syndrome)| *rest ^= syndrome);
            values(rest, &places[..parity], |place, byte| block[place] = byte);
        }
    }
}
