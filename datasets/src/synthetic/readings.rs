//! Sensor-like records: most are one of a few typical ones, with one bit changed.

use std::sync::Arc;

use super::Generator;
use super::random::Rng;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub record: usize,
    pub kinds: usize,
    pub similarity: f64,
    /// Whether typical records are Hamming codewords, which is the best case for that transform.
    pub aligned: bool,
}

#[derive(Clone)]
pub(super) struct Readings {
    shape: Shape,
    typical: Arc<[Vec<u8>]>,
    rng: Rng,
}

/// Readings of 16 bits that drift from a random level.
fn record(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut level = rng.below(4096) as u16;
    let readings = std::iter::repeat_with(|| {
        level = level.wrapping_add_signed(rng.pick(&[-1, 0, 0, 0, 0, 1]));
        level.to_le_bytes()
    });
    readings.flatten().take(len).collect()
}

/// Makes each four bytes a codeword of even weight. Any run of those is a codeword too.
fn align(record: &mut [u8]) {
    for bytes in record.as_chunks_mut().0 {
        let mut word = u32::from_le_bytes(*bytes);
        let syndrome = (0..32)
            .filter(|bit| word >> bit & 1 == 1)
            .fold(0, |all, bit| all ^ bit);
        (0..5)
            .filter(|power| syndrome >> power & 1 == 1)
            .for_each(|power| word ^= 1 << (1 << power));
        *bytes = (word ^ (word.count_ones() % 2)).to_le_bytes();
    }
}

impl Readings {
    pub fn new(shape: Shape, seed: u64) -> Self {
        let mut rng = Rng::new(seed, 12);
        let mut typical: Vec<_> = (0..shape.kinds)
            .map(|_| record(&mut rng, shape.record))
            .collect();
        if shape.aligned {
            typical.iter_mut().for_each(|record| align(record));
        }
        Self {
            shape,
            typical: typical.into(),
            rng,
        }
    }
}

impl Generator for Readings {
    fn record_bytes(&self) -> Option<usize> {
        Some(self.shape.record)
    }

    fn next_packet(&mut self, packet: &mut Vec<u8>) {
        let shape = self.shape;
        let rng = &mut self.rng;
        if rng.below(1 << 30) as f64 >= shape.similarity * f64::from(1 << 30) {
            *packet = record(rng, shape.record);
            return;
        }
        packet.clone_from(&self.typical[rng.below(self.typical.len())]);
        packet[rng.below(shape.record)] ^= 1 << rng.below(8);
    }
}
