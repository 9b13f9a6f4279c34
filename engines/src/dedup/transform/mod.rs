//! From a chunk to a basis and a deviation, and back.
//!
//! With a code, the deviation is the chunk's syndrome, and the basis the codeword that it decodes
//! to. Where it decodes to none, the parity is recomputed instead. Either way the syndrome alone
//! says what was changed, so any chunk can be rebuilt.

mod fields;
mod hamming;
mod reed_solomon;

pub(super) use fields::Fields;
pub(super) use reed_solomon::{MAX_STRENGTH, ReedSolomon};

#[derive(Clone, Copy, Debug)]
pub(super) enum Transform {
    /// The chunk is its own basis.
    None,
    Hamming,
    ReedSolomon(ReedSolomon),
    Fields(Fields),
}

impl Transform {
    /// The bytes of a chunk's basis, and of its deviation. The chunk is too short if the first is 0.
    pub fn sizes(self, chunk: usize) -> (usize, usize) {
        match self {
            Self::None => (chunk, 0),
            Self::Hamming => hamming::sizes(chunk),
            Self::ReedSolomon(code) => code.sizes(chunk),
            Self::Fields(fields) => fields.sizes(chunk),
        }
    }

    /// Fills `basis` and `deviation`, which have the [`sizes`](Self::sizes) of `chunk`'s.
    pub fn split(self, chunk: &[u8], basis: &mut [u8], deviation: &mut [u8]) {
        match self {
            Self::None => basis.copy_from_slice(chunk),
            Self::Hamming => hamming::split(chunk, basis, deviation),
            Self::ReedSolomon(code) => code.split(chunk, basis, deviation),
            Self::Fields(fields) => fields.split(chunk, basis, deviation),
        }
    }

    /// The reverse. Any deviation gives some chunk.
    pub fn join(self, basis: &[u8], deviation: &[u8], chunk: &mut [u8]) {
        match self {
            Self::None => chunk.copy_from_slice(basis),
            Self::Hamming => hamming::join(basis, deviation, chunk),
            Self::ReedSolomon(code) => code.join(basis, deviation, chunk),
            Self::Fields(fields) => fields.join(basis, deviation, chunk),
        }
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

    /// Changes `chunk` by as much as its basis should stand.
    fn disturb(transform: Transform, chunk: &mut [u8], rng: &mut impl Rng) {
        let len = chunk.len();
        match transform {
            Transform::ReedSolomon(code) => {
                (0..code.strength)
                    .for_each(|_| chunk[rng.random_range(0..len)] ^= rng.random::<u8>());
            }
            Transform::Fields(fields) => {
                for field in chunk.chunks_exact_mut(fields.bytes) {
                    let bit = rng.random_range(0..fields.low_bits);
                    field[bit / 8] ^= 1 << (bit % 8);
                }
            }
            _ => chunk[rng.random_range(0..len)] ^= 1 << rng.random_range(0..8),
        }
    }

    #[test]
    fn any_chunk_comes_back_and_a_codewords_neighbours_share_its_basis() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for len in (4..600).chain([4096, 70_001]) {
            let strength = rng.random_range(1..=MAX_STRENGTH.min((len - 1) / 2));
            let bytes = rng.random_range(1..=8);
            let low_bits = rng.random_range(1..8 * bytes);
            for transform in [
                Transform::Hamming,
                Transform::ReedSolomon(ReedSolomon { strength: 1 }),
                Transform::ReedSolomon(ReedSolomon { strength }),
                Transform::Fields(Fields { bytes, low_bits }),
            ] {
                let what = format!("{transform:?} at {len}");
                let chunk: Vec<u8> = (0..len).map(|_| rng.random()).collect();
                let ((basis, mut deviation), mut rebuilt) =
                    (split(transform, &chunk), vec![0; len]);
                transform.join(&basis, &deviation, &mut rebuilt);
                assert_eq!(rebuilt, chunk, "{what}");

                deviation.fill(0);
                transform.join(&basis, &deviation, &mut rebuilt);
                assert_eq!(
                    split(transform, &rebuilt),
                    (basis.clone(), deviation.clone()),
                    "{what}"
                );
                disturb(transform, &mut rebuilt, rng);
                assert_eq!(split(transform, &rebuilt).0, basis, "{what}");

                rng.fill(&mut deviation[..]);
                transform.join(&basis, &deviation, &mut rebuilt);
            }
        }
    }

    #[test]
    fn a_fields_low_bits_are_packed_into_the_deviation() {
        let fields = Transform::Fields(Fields {
            bytes: 2,
            low_bits: 4,
        });
        let parts = (vec![0x99, 0x23, 0x71, 0x56], vec![0x84]);
        assert_eq!(split(fields, &[0x34, 0x12, 0x78, 0x56, 0x99]), parts);
    }
}
