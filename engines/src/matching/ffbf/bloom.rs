//! A Bloom filter in two parts, and the rolling hash that indexes it.

/// The first part is probed at every position, so it must stay in the second-level cache.
const RESIDENT_BITS: u64 = 8 * (256 << 10);
const RESIDENT_PROBES: u32 = 2;
const OTHER_PROBES: u32 = 3;
/// In each part. Below the resident limit, one window in 270 passes the first part by chance.
const BITS_PER_PATTERN: u64 = 32;

/// A cyclic polynomial over a window of bytes. It ignores case.
pub(super) struct RollingHash {
    pub window: usize,
    entering: [u64; 256],
    /// What a byte has turned into by the time it is the window's first.
    leaving: [u64; 256],
}

impl RollingHash {
    pub fn new(window: usize) -> Self {
        // SplitMix64's mixer gives each byte a word that looks random.
        let entering = std::array::from_fn(|byte| {
            let byte = u64::from((byte as u8).to_ascii_lowercase());
            let word = (byte + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            word ^ word >> 31
        });
        Self {
            window,
            entering,
            leaving: entering.map(|word| word.rotate_left(window as u32 - 1)),
        }
    }

    #[inline(always)]
    fn push(&self, hash: u64, byte: &u8) -> u64 {
        hash.rotate_left(1) ^ self.entering[usize::from(*byte)]
    }

    /// The hash of the window at the start of `bytes`.
    pub fn first(&self, bytes: &[u8]) -> u64 {
        let window = bytes[..self.window].iter();
        window.fold(0, |hash, byte| self.push(hash, byte))
    }

    /// Calls `each` with the offset and the hash of every window of `bytes`.
    #[inline(always)]
    pub fn roll(&self, bytes: &[u8], mut each: impl FnMut(usize, u64)) {
        let Some((head, rest)) = bytes.split_at_checked(self.window - 1) else {
            return;
        };
        let mut hash = head.iter().fold(0, |hash, byte| self.push(hash, byte));
        for (offset, (last, &first)) in rest.iter().zip(bytes).enumerate() {
            hash = self.push(hash, last);
            each(offset, hash);
            hash ^= self.leaving[usize::from(first)];
        }
    }
}

pub(super) struct Bloom {
    resident: Bits,
    other: Bits,
}

impl Bloom {
    pub fn new(patterns: usize) -> Self {
        let bits = (patterns as u64 * BITS_PER_PATTERN)
            .next_power_of_two()
            .max(1 << 15);
        let part = |bits: u64| Bits(vec![0; (bits / 32) as usize].into());
        Self {
            resident: part(bits.min(RESIDENT_BITS)),
            other: part(bits),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.resident.0) + size_of_val(&*self.other.0)
    }

    pub fn clear(&mut self) {
        self.resident.0.fill(0);
        self.other.0.fill(0);
    }

    #[inline(always)]
    pub fn add(&mut self, hash: u64) {
        (0..RESIDENT_PROBES).for_each(|n| self.resident.set(probe(hash, n)));
        (0..OTHER_PROBES).for_each(|n| self.other.set(probe(hash, RESIDENT_PROBES + n)));
    }

    /// Each part costs one branch, and the second is read only if the first passes.
    #[inline(always)]
    pub fn has(&self, hash: u64) -> bool {
        let all = |part: &Bits, probes: std::ops::Range<u32>| {
            probes.fold(true, |all, n| all & part.has(probe(hash, n)))
        };
        all(&self.resident, 0..RESIDENT_PROBES)
            && all(&self.other, RESIDENT_PROBES..RESIDENT_PROBES + OTHER_PROBES)
    }
}

/// Any number of indices from the two halves of one hash.
#[inline(always)]
fn probe(hash: u64, number: u32) -> u32 {
    (hash as u32).wrapping_add(((hash >> 32) as u32).wrapping_mul(number))
}

/// A power of two of bits, which indices wrap around.
struct Bits(Box<[u32]>);

impl Bits {
    #[inline(always)]
    fn word(&self, index: u32) -> usize {
        (index / 32) as usize & (self.0.len() - 1)
    }

    #[inline(always)]
    fn has(&self, index: u32) -> bool {
        self.0[self.word(index)] >> (index % 32) & 1 != 0
    }

    #[inline(always)]
    fn set(&mut self, index: u32) {
        self.0[self.word(index)] |= 1 << (index % 32);
    }
}
