//! From a chunk to a basis and a deviation, and back.
//!
//! The deviation is the chunk's syndrome, and the basis the codeword that it decodes to. Where it
//! decodes to none, the parity is recomputed instead. Either way the syndrome alone says what was
//! changed, so any chunk can be rebuilt.

#[derive(Clone, Copy, Debug)]
pub(super) enum Transform {
    /// The chunk is its own basis.
    None,
    Hamming,
    ReedSolomon,
}

pub(super) const TRANSFORMS: [(&str, Transform); 2] = [
    ("hamming", Transform::Hamming),
    ("reed-solomon", Transform::ReedSolomon),
];

impl Transform {
    /// The bytes of a chunk's basis, and of its deviation.
    pub fn sizes(self, chunk: usize) -> (usize, usize) {
        match self {
            Self::None => (chunk, 0),
            Self::Hamming => (chunk, (((8 * chunk - 1).ilog2() + 2) as usize).div_ceil(8)),
            Self::ReedSolomon => (chunk - 2 * blocks(chunk).count(), 2 * blocks(chunk).count()),
        }
    }

    /// Fills `basis` and `deviation`, which have the [`sizes`](Self::sizes) of `chunk`'s.
    pub fn split(self, chunk: &[u8], basis: &mut [u8], deviation: &mut [u8]) {
        match self {
            Self::None => basis.copy_from_slice(chunk),
            Self::Hamming => {
                // Bit 0 has no place in the code, and goes into the deviation as it is.
                let change = hamming_syndrome(chunk) << 1 | usize::from(chunk[0] & 1);
                deviation
                    .iter_mut()
                    .enumerate()
                    .for_each(|(n, byte)| *byte = (change >> (8 * n)) as u8);
                basis.copy_from_slice(chunk);
                flip(basis, change);
            }
            Self::ReedSolomon => {
                for (n, block) in blocks(chunk.len()).enumerate() {
                    let syndrome = symbol_syndrome(&chunk[block.clone()]);
                    deviation[2 * n..][..2].copy_from_slice(&syndrome);
                    let message = &mut basis[block.start - 2 * n..][..block.len() - 2];
                    message.copy_from_slice(&chunk[block][2..]);
                    correct(message, syndrome);
                }
            }
        }
    }

    /// The reverse. Any deviation gives some chunk.
    pub fn join(self, basis: &[u8], deviation: &[u8], chunk: &mut [u8]) {
        match self {
            Self::None => chunk.copy_from_slice(basis),
            Self::Hamming => {
                chunk.copy_from_slice(basis);
                flip(
                    chunk,
                    deviation
                        .iter()
                        .rev()
                        .fold(0, |change, &byte| change << 8 | usize::from(byte)),
                );
            }
            Self::ReedSolomon => {
                for (n, block) in blocks(chunk.len()).enumerate() {
                    let message = &basis[block.start - 2 * n..][..block.len() - 2];
                    let syndrome = [deviation[2 * n], deviation[2 * n + 1]];
                    let block = &mut chunk[block];
                    block[..2].fill(0);
                    block[2..].copy_from_slice(message);
                    correct(&mut block[2..], syndrome);
                    // The two parity bytes make up the rest: p + q = sum, and p + 2q = weighted.
                    let without = symbol_syndrome(block);
                    let (sum, weighted) = (without[0] ^ syndrome[0], without[1] ^ syndrome[1]);
                    block[1] = third(sum ^ weighted);
                    block[0] = sum ^ block[1];
                }
            }
        }
    }
}

/// The exclusive or of the numbers of the set bits.
fn hamming_syndrome(chunk: &[u8]) -> usize {
    const BIT_OF_NUMBER: [u64; 6] = [
        0xAAAA_AAAA_AAAA_AAAA,
        0xCCCC_CCCC_CCCC_CCCC,
        0xF0F0_F0F0_F0F0_F0F0,
        0xFF00_FF00_FF00_FF00,
        0xFFFF_0000_FFFF_0000,
        0xFFFF_FFFF_0000_0000,
    ];
    let parity = |word: u64| word.count_ones() as usize % 2;
    let (words, rest) = chunk.as_chunks();
    let mut all = rest
        .iter()
        .rev()
        .fold(0, |word, &byte| word << 8 | u64::from(byte));
    let mut upper = parity(all) * words.len();
    for (n, &word) in words.iter().enumerate() {
        all ^= u64::from_le_bytes(word);
        upper ^= parity(u64::from_le_bytes(word)) * n;
    }
    BIT_OF_NUMBER
        .iter()
        .rev()
        .fold(upper, |number, mask| number << 1 | parity(all & mask))
}

/// Flips the bit that the syndrome names; or, if a shortened code has no such bit, parity bits.
fn flip(bytes: &mut [u8], change: usize) {
    let syndrome = change >> 1;
    let bits = 8 * bytes.len();
    bytes[0] ^= change as u8 & 1;
    let mut toggle = |bit: usize| bytes[bit / 8] ^= 1 << (bit % 8);
    match syndrome {
        0 => {}
        _ if syndrome < bits => toggle(syndrome),
        _ => (0..=(bits - 1).ilog2())
            .map(|power| 1 << power)
            .filter(|bit| syndrome & bit != 0)
            .for_each(toggle),
    }
}

/// A codeword over GF(256) has 255 bytes at most, so a longer chunk is several of even length.
fn blocks(chunk: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let count = chunk.div_ceil(255);
    let start = move |n: usize| n * (chunk / count) + n.min(chunk % count);
    (0..count).map(move |n| start(n)..start(n + 1))
}

/// In GF(256) modulo 0x11D, which 2 generates.
const fn double(symbol: u8) -> u8 {
    symbol << 1 ^ ((symbol >> 7) * 0x1D)
}

/// The powers of 2, and their logarithms.
static FIELD: ([u8; 255], [u8; 256]) = {
    let mut powers = [0; 255];
    let mut logs = [0; 256];
    let mut symbol = 1;
    let mut log = 0;
    while log < 255 {
        (powers[log], logs[symbol as usize]) = (symbol, log as u8);
        (symbol, log) = (double(symbol), log + 1);
    }
    (powers, logs)
};

/// The logarithm of `a / b`, neither of which is 0.
fn log_of_quotient(a: u8, b: u8) -> usize {
    (255 + usize::from(FIELD.1[usize::from(a)]) - usize::from(FIELD.1[usize::from(b)])) % 255
}

fn third(symbol: u8) -> u8 {
    if symbol == 0 {
        0
    } else {
        FIELD.0[log_of_quotient(symbol, 3)]
    }
}

/// The block as a polynomial, at 1 and at 2.
fn symbol_syndrome(block: &[u8]) -> [u8; 2] {
    block.iter().rev().fold([0, 0], |[sum, weighted], byte| {
        [sum ^ byte, double(weighted) ^ byte]
    })
}

/// Undoes the one wrong byte that `syndrome` points to, if it points into the message.
fn correct(message: &mut [u8], [error, weighted]: [u8; 2]) {
    if error != 0
        && weighted != 0
        && let Some(byte) = message.get_mut(log_of_quotient(weighted, error).wrapping_sub(2))
    {
        *byte ^= error;
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn split(transform: Transform, chunk: &[u8]) -> (Vec<u8>, Vec<u8>) {
        let (basis, deviation) = transform.sizes(chunk.len());
        let (mut basis, mut deviation) = (vec![0; basis], vec![0; deviation]);
        transform.split(chunk, &mut basis, &mut deviation);
        (basis, deviation)
    }

    #[test]
    fn any_chunk_comes_back_and_a_codewords_neighbours_share_its_basis() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (len, (name, transform)) in (4..600)
            .chain([4096, 70_001])
            .flat_map(|len| TRANSFORMS.map(|each| (len, each)))
        {
            let chunk: Vec<u8> = (0..len).map(|_| rng.random()).collect();
            let ((basis, mut deviation), mut rebuilt) = (split(transform, &chunk), vec![0; len]);
            transform.join(&basis, &deviation, &mut rebuilt);
            assert_eq!(rebuilt, chunk, "{name} at {len}");

            deviation.fill(0);
            transform.join(&basis, &deviation, &mut rebuilt);
            assert_eq!(
                split(transform, &rebuilt),
                (basis.clone(), deviation.clone()),
                "{name} at {len}"
            );
            let error = if name == "hamming" {
                1 << rng.random_range(0..8)
            } else {
                rng.random()
            };
            rebuilt[rng.random_range(0..len)] ^= error;
            assert_eq!(split(transform, &rebuilt).0, basis, "{name} at {len}");

            rng.fill(&mut deviation[..]);
            transform.join(&basis, &deviation, &mut rebuilt);
        }
    }
}
