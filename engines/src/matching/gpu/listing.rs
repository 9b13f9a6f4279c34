//! Runs any kernel that starts with the `LISTING_ARGUMENTS` of `listing.cl`.

use wattmatch_datasets::PatternSet;

use super::{Chunk, ChunkStages, Metrics, Pipeline, Slot, Stages, chunk_matcher};
use crate::matching::launch::Launch;
use crate::matching::{Hit, Matcher, Sink};
use crate::opencl::{Argument, Buffer, Device, Kernel, Result, Scope};

/// A long list is copied in pieces, so that the sink finds each one still in the cache.
const COPY_BYTES: usize = 2 << 20;

pub(in crate::matching) struct Listing {
    pub kernel: Kernel,
    /// The kernel's arguments after the common ones.
    pub tables: Vec<Buffer>,
    /// The starts that each work-item takes.
    pub granularity: usize,
}

impl Listing {
    pub fn into_matcher(
        self,
        device: &Device,
        launch: Launch,
        patterns: &PatternSet,
        metrics: Metrics,
    ) -> Result<Box<dyn Matcher>> {
        let pipeline = Pipeline::new(device, launch, || Ok(None))?;
        Ok(chunk_matcher(pipeline, self, patterns, metrics))
    }
}

impl ChunkStages for Listing {
    const TAKES_BRIEF_JOBS: bool = true;

    fn kernel(&self) -> &Kernel {
        &self.kernel
    }
}

impl Stages for Listing {
    type Job<'a> = Chunk<'a>;
    /// The kernel's last argument, if it takes more than bytes and packets from each chunk.
    type State = Option<Buffer>;

    fn upload<'a>(
        &mut self,
        slot: &mut Slot<Self::State>,
        chunk: Chunk<'a>,
        scope: &Scope<'a>,
    ) -> Result<usize> {
        chunk.upload(slot, scope)?;
        chunk.upload_packets(slot, scope)?;
        Ok(chunk.starts)
    }

    fn launch(&mut self, slot: &mut Slot<Self::State>, chunk: Chunk) -> Result<()> {
        use Argument::{Buffer, Number};

        let results = [
            Buffer(&slot.list),
            Number(slot.list.bytes() / size_of::<Hit>()),
            Buffer(&slot.counters),
        ];
        let own = self.tables.iter().map(Buffer);
        let arguments = chunk
            .arguments(&slot.input, &slot.packets, &slot.part, self.granularity)
            .into_iter()
            .chain(results)
            .chain(own)
            .chain(slot.state.iter().map(Buffer));
        let items = slot.part.len().div_ceil(self.granularity);
        slot.queue.launch(&self.kernel, arguments, items)
    }

    fn deliver(
        &mut self,
        slot: &mut Slot<Self::State>,
        chunk: Chunk,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut deliver = |bytes: &[u8]| sink.deliver(chunk.base, bytemuck::cast_slice(bytes));
        if slot.list.is_mapped() || slot.queue.is_brief {
            return slot.queue.receive(&slot.list, slot.list_bytes, deliver);
        }
        for start in (0..slot.list_bytes).step_by(COPY_BYTES) {
            let piece = start..slot.list_bytes.min(start + COPY_BYTES);
            slot.queue.read(&slot.list, piece, &mut deliver)?;
        }
        Ok(())
    }
}
