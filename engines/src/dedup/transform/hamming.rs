//! A shortened Hamming code over all the bits of a chunk.

pub fn sizes(chunk: usize) -> (usize, usize) {
    (chunk, (((8 * chunk - 1).ilog2() + 2) as usize).div_ceil(8))
}

pub fn split(chunk: &[u8], basis: &mut [u8], deviation: &mut [u8]) {
    // Bit 0 has no place in the code, and goes into the deviation as it is.
    let change = syndrome(chunk) << 1 | usize::from(chunk[0] & 1);
    for (n, byte) in deviation.iter_mut().enumerate() {
        *byte = (change >> (8 * n)) as u8;
    }
    basis.copy_from_slice(chunk);
    flip(basis, change);
}

pub fn join(basis: &[u8], deviation: &[u8], chunk: &mut [u8]) {
    chunk.copy_from_slice(basis);
    let bytes = deviation.iter().rev();
    flip(
        chunk,
        bytes.fold(0, |change, &byte| change << 8 | usize::from(byte)),
    );
}

/// The exclusive or of the numbers of the set bits.
fn syndrome(chunk: &[u8]) -> usize {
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
