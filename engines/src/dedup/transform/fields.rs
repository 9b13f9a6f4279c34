//! A chunk as little-endian numbers, whose low bits are the deviation and whose others are the basis.

#[derive(Clone, Copy, Debug)]
pub struct Fields {
    /// From 1 to 8.
    pub bytes: usize,
    /// Fewer than a field has.
    pub low_bits: usize,
}

/// Writes numbers of up to 64 bits back to back.
struct Packer<'a> {
    out: std::slice::IterMut<'a, u8>,
    held: u128,
    bits: usize,
}

impl<'a> Packer<'a> {
    fn new(out: &'a mut [u8]) -> Self {
        Self {
            out: out.iter_mut(),
            held: 0,
            bits: 0,
        }
    }

    /// `value` has no more than `bits`.
    fn put(&mut self, value: u64, bits: usize) {
        self.held |= u128::from(value) << self.bits;
        self.bits += bits;
        for byte in self.out.by_ref().take(self.bits / 8) {
            *byte = self.held as u8;
            self.held >>= 8;
        }
        self.bits %= 8;
    }

    fn finish(mut self) {
        self.put(0, 7);
    }
}

/// The reverse, for numbers of one size.
fn unpacked(packed: &[u8], size: usize) -> impl Iterator<Item = u64> {
    let (mut bytes, mut held, mut bits) = (packed.iter(), 0u128, 0);
    std::iter::from_fn(move || {
        while bits < size {
            held |= u128::from(*bytes.next()?) << bits;
            bits += 8;
        }
        let value = held as u64 & u64::MAX >> (64 - size);
        (held, bits) = (held >> size, bits - size);
        Some(value)
    })
}

impl Fields {
    fn high_bits(self) -> usize {
        8 * self.bytes - self.low_bits
    }

    /// What follows a chunk's last whole field starts its basis.
    pub fn sizes(self, chunk: usize) -> (usize, usize) {
        let packed = |bits: usize| (chunk / self.bytes * bits).div_ceil(8);
        (
            chunk % self.bytes + packed(self.high_bits()),
            packed(self.low_bits),
        )
    }

    pub fn split(self, chunk: &[u8], basis: &mut [u8], deviation: &mut [u8]) {
        let fields = chunk.chunks_exact(self.bytes);
        let (rest, basis) = basis.split_at_mut(fields.remainder().len());
        rest.copy_from_slice(fields.remainder());
        let (mut high, mut low) = (Packer::new(basis), Packer::new(deviation));
        for field in fields {
            let value = field
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u64::from(byte));
            high.put(value >> self.low_bits, self.high_bits());
            low.put(value & !(u64::MAX << self.low_bits), self.low_bits);
        }
        high.finish();
        low.finish();
    }

    pub fn join(self, basis: &[u8], deviation: &[u8], chunk: &mut [u8]) {
        let (rest, basis) = basis.split_at(chunk.len() % self.bytes);
        let (fields, end) = chunk.split_at_mut(chunk.len() - rest.len());
        end.copy_from_slice(rest);
        let parts = unpacked(basis, self.high_bits()).zip(unpacked(deviation, self.low_bits));
        for (field, (high, low)) in fields.chunks_exact_mut(self.bytes).zip(parts) {
            field.copy_from_slice(&(high << self.low_bits | low).to_le_bytes()[..self.bytes]);
        }
    }
}
