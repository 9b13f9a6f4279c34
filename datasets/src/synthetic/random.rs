use super::Generator;
use crate::FULL_PACKET;

/// SplitMix64 (Steele, Lea and Flood, 2014).
///
/// Written out because a seed must give the same data for good, and `rand` may change how it
/// draws from a range in any release.
#[derive(Clone)]
pub(super) struct Rng(u64);

impl Rng {
    /// Generators that share a seed stay unrelated by each having their own `stream`.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self(Self(Self(seed).next() ^ stream).next())
    }

    #[inline]
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A number below `bound`, which must fit in 32 bits.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        (((self.next() >> 32) * bound as u64) >> 32) as usize
    }

    /// A number from 0 up to 1.
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Appends random bytes until `bytes` has `len` of them.
    pub fn fill_to(&mut self, bytes: &mut Vec<u8>, len: usize) {
        while bytes.len() < len {
            bytes.extend_from_slice(&self.next().to_le_bytes());
        }
        bytes.truncate(len);
    }
}

#[derive(Clone)]
pub(super) struct RandomBytes(Rng);

impl RandomBytes {
    pub fn new(seed: u64) -> Self {
        Self(Rng::new(seed, 1))
    }
}

impl Generator for RandomBytes {
    fn next_packet(&mut self, packet: &mut Vec<u8>) {
        packet.clear();
        self.0.fill_to(packet, FULL_PACKET);
    }
}
