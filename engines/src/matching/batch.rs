use super::{Hit, Sink};

/// 8 kB of hits, which leaves most of the first-level cache to the engine.
pub(super) type HitBuffer = [Hit; 1024];

pub(super) fn hit_buffer() -> Box<HitBuffer> {
    Box::new([Hit::default(); _])
}

/// Gathers a [`Searcher`](super::Searcher)'s matches and passes them to the sink.
pub struct Batch<'a> {
    hits: &'a mut HitBuffer,
    len: usize,
    sink: &'a mut Sink,
    base: u64,
    /// Where the block being searched starts, counted from `base`.
    block_start: u32,
    /// Keep only matches with bytes on both sides of this offset, given the patterns' lengths.
    across: Option<(u32, &'a [u32])>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(hits: &'a mut HitBuffer, sink: &'a mut Sink, base: u64) -> Self {
        Self {
            hits,
            len: 0,
            sink,
            base,
            block_start: 0,
            across: None,
        }
    }

    pub(super) fn keep_only_across(&mut self, seam: usize, lengths: &'a [u32]) {
        self.across = Some((seam as u32, lengths));
    }

    pub(super) fn start_block(&mut self, offset: usize) {
        self.block_start = offset as u32;
    }

    /// Reports that pattern `id` ends just before offset `end` of the block being searched.
    #[inline]
    pub fn push(&mut self, id: u32, end: usize) {
        self.push_if(true, id, end);
    }

    /// Like [`Batch::push`] if `matched`, but with no branch on it for the processor to guess.
    #[inline]
    pub fn push_if(&mut self, matched: bool, id: u32, end: usize) {
        if self.len >= self.hits.len() {
            self.flush();
        }
        let end = self.block_start + end as u32;
        self.hits[self.len] = Hit { id, end };
        self.len += usize::from(matched);
    }

    /// Reports many matches at once. Their ends are offsets in the block being searched.
    pub fn extend(&mut self, hits: &[Hit]) {
        if self.across.is_none() {
            let base = self.base + u64::from(self.block_start);
            return self.sink.deliver(base, hits);
        }
        for hit in hits {
            self.push(hit.id, hit.end as usize);
        }
    }

    #[cold]
    fn flush(&mut self) {
        let mut kept = std::mem::take(&mut self.len);
        if let Some((seam, lengths)) = self.across {
            for index in 0..std::mem::take(&mut kept) {
                let hit = self.hits[index];
                self.hits[kept] = hit;
                kept += usize::from(hit.end > seam && hit.end < seam + lengths[hit.id as usize]);
            }
        }
        self.sink.deliver(self.base, &self.hits[..kept]);
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}
