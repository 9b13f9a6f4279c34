//! The filtering pass of `dfc-simd` and `dfc-reversed`: eight positions at a time, into lists.

use super::filters::{Filters, hash};
use super::text::load;

/// Positions filtered at a time. Their lists stay in the first-level cache, beside the filters.
pub(super) const STRETCH: usize = 2048;
const LANES: usize = 8;

/// Filters 1 and 2 with their bits interleaved, so that one gather serves both.
type Merged = [u32; (1 << 16) / 16];

/// For each mask of lanes, the lanes that are in it, first to last.
static LANES_OF: [[u16; LANES]; 256] = {
    let mut table = [[0; LANES]; 256];
    let mut mask = 0;
    while mask < 256 {
        let mut rest = mask as u8;
        let mut place = 0;
        while rest != 0 {
            table[mask][place] = rest.trailing_zeros() as u16;
            (rest, place) = (rest & (rest - 1), place + 1);
        }
        mask += 1;
    }
    table
};

/// Offsets within a stretch. The length is kept apart, so that it can stay in a register.
type List = [u16; STRETCH + LANES];

/// Room for the candidates of one stretch.
pub(super) struct Lists {
    short: List,
    long: List,
}

impl Lists {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            short: [0; _],
            long: [0; _],
        })
    }

    /// Adds the lanes of the two masks, which count from `offset`, to lists that are `lens` long.
    #[inline(always)]
    fn add(&mut self, lens: &mut [usize; 2], offset: usize, masks: [u8; 2]) {
        let mut add = |list: &mut List, kind: usize| {
            let lanes = LANES_OF[usize::from(masks[kind])].map(|lane| lane + offset as u16);
            list[lens[kind] % STRETCH..][..LANES].copy_from_slice(&lanes);
            lens[kind] += masks[kind].count_ones() as usize;
        };
        add(&mut self.short, 0);
        add(&mut self.long, 1);
    }
}

pub(super) struct Sifter {
    merged: Box<Merged>,
    /// Set only if the processor has what [`avx2::filter`] needs.
    gathers: bool,
}

impl Sifter {
    pub fn new(filters: &Filters) -> Self {
        let mut merged = Box::new([0; _]);
        for pair in 0..=u16::MAX {
            let bits = u32::from(filters.short.has(pair)) | u32::from(filters.long.has(pair)) << 1;
            merged[usize::from(pair / 16)] |= bits << (pair % 16 * 2);
        }
        #[cfg(target_arch = "x86_64")]
        let gathers = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt");
        #[cfg(not(target_arch = "x86_64"))]
        let gathers = false;
        Self { merged, gathers }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Merged>() + size_of_val(&LANES_OF)
    }

    /// The look-ups that one instruction makes.
    pub fn gather_lanes(&self) -> usize {
        if self.gathers { LANES } else { 1 }
    }

    /// Of the first `positions` offsets of `window`, a stretch at most: those that pass filter 1,
    /// and those that pass filters 2 and 3.
    pub fn sift<'a>(
        &self,
        filters: &Filters,
        window: &[u8],
        positions: usize,
        lists: &'a mut Lists,
    ) -> [&'a [u16]; 2] {
        let positions = positions.min(STRETCH);
        let (done, mut lens) = self.gather(window, positions, lists);
        for offset in (done..positions).step_by(LANES) {
            let wanted = u8::MAX >> LANES.saturating_sub(positions - offset);
            let masks = self.fetch(window, offset).map(|mask| mask & wanted);
            lists.add(&mut lens, offset, masks);
        }
        // Few lanes get this far, so filter 3 takes the list and not whole vectors.
        let mut kept = 0;
        for place in 0..lens[1] {
            let offset = lists.long[place];
            lists.long[kept % STRETCH] = offset;
            kept += usize::from(filters.hashed.has(hash(load(window, offset.into()) as u32)));
        }
        [&lists.short[..lens[0]], &lists.long[..kept]]
    }

    /// Filters as many positions as gathers can. Returns their number, and the lists' lengths.
    #[allow(unsafe_code, unused_variables)]
    fn gather(&self, window: &[u8], positions: usize, lists: &mut Lists) -> (usize, [usize; 2]) {
        #[cfg(target_arch = "x86_64")]
        if self.gathers {
            // SAFETY: the processor has AVX2 and POPCNT.
            return unsafe { avx2::filter(&self.merged, window, positions, lists) };
        }
        (0, [0; 2])
    }

    /// A gather, done lane by lane.
    #[inline(always)]
    fn fetch(&self, window: &[u8], offset: usize) -> [u8; 2] {
        let firsts = load(window, offset);
        let seconds = load(window, offset + 1);
        let mut masks = [0; 2];
        for lane in 0..LANES {
            let pair = [firsts, seconds].map(|bytes| (bytes >> (8 * lane)) as u8);
            let pair = u16::from_le_bytes(pair);
            let bits = (self.merged[usize::from(pair / 16)] >> (pair % 16 * 2)) as u8;
            masks[0] |= (bits & 1) << lane;
            masks[1] |= (bits >> 1 & 1) << lane;
        }
        masks
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{LANES, Lists, Merged};

    #[target_feature(enable = "avx2,popcnt")]
    pub fn filter(
        merged: &Merged,
        window: &[u8],
        positions: usize,
        lists: &mut Lists,
    ) -> (usize, [usize; 2]) {
        // Lane n takes bytes n and n + 1, and two zeros.
        let neighbours: __m256i = bytemuck::cast(std::array::from_fn::<_, LANES, _>(|lane| {
            [lane as u8, lane as u8 + 1, 0x80, 0x80]
        }));
        let mut done = 0;
        let mut lens = [0; 2];
        for bytes in window
            .array_windows::<16>()
            .step_by(LANES)
            .take(positions / LANES)
        {
            let bytes = _mm256_broadcastsi128_si256(bytemuck::cast(*bytes));
            let pairs = _mm256_shuffle_epi8(bytes, neighbours);
            let indices = _mm256_srli_epi32::<4>(pairs);
            // SAFETY: a pair has 16 bits, so an index has 12, and `merged` has 4096 words.
            let words = unsafe { _mm256_i32gather_epi32::<4>(merged.as_ptr().cast(), indices) };
            // Moves the pair's two bits to the top of its lane.
            let shifts = _mm256_andnot_si256(_mm256_add_epi32(pairs, pairs), _mm256_set1_epi32(30));
            let long = _mm256_sllv_epi32(words, shifts);
            let short = _mm256_add_epi32(long, long);
            let masks = [
                _mm256_movemask_ps(_mm256_castsi256_ps(short)) as u8,
                _mm256_movemask_ps(_mm256_castsi256_ps(long)) as u8,
            ];
            lists.add(&mut lens, done, masks);
            done += LANES;
        }
        (done, lens)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;
    use wattmatch_datasets::Pattern;

    use super::*;

    #[test]
    fn with_or_without_gathers_the_lists_are_what_the_filters_pass() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let text: Vec<u8> = (0..STRETCH + 20).map(|_| rng.random()).collect();
        let pieces = (0..600).map(|n| Pattern::new(&text[3 * n..][..2 + n % 4], n % 3 == 0));
        let every_byte = (0..=255).map(|byte| Pattern::new([byte], false));
        for patterns in [pieces.flatten().collect(), every_byte.flatten().collect()] {
            let filters = Filters::new(&patterns);
            let (mut sifter, mut lists) = (Sifter::new(&filters), Lists::new());
            for gathers in [sifter.gathers, false] {
                sifter.gathers = gathers;
                for len in (0..40).chain(STRETCH - 20..text.len()) {
                    let window = &text[..len];
                    let passing = |test: &dyn Fn(u32) -> bool| -> Vec<u16> {
                        let offsets = 0..len.min(STRETCH) as u16;
                        offsets
                            .filter(|&at| test(load(window, at.into()) as u32))
                            .collect()
                    };
                    let short = passing(&|word| filters.short.has(word as u16));
                    let long =
                        passing(&|w| filters.long.has(w as u16) && filters.hashed.has(hash(w)));
                    assert_eq!(
                        sifter.sift(&filters, window, len, &mut lists),
                        [short, long]
                    );
                }
            }
        }
    }
}
