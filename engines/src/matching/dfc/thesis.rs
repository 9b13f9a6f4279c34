//! How a chunk reaches the device with `pipeline=thesis`.
//!
//! The thesis reads each chunk from its file: straight into the device's buffer if that is mapped,
//! and otherwise into a buffer on the host, which the driver then copies. So mapping saves a copy.
//! Here a copy from the traffic in memory stands for the read. It counts in the total, and as in
//! the thesis in none of the parts.

use wattmatch_kernels::INPUT_PADDING;

use crate::matching::gpu::{Chunk, Slot};
use crate::opencl::Result;

#[derive(Default)]
pub(super) struct ChunkReader {
    on_host: Vec<u8>,
}

impl ChunkReader {
    pub fn upload(&mut self, slot: &mut Slot<()>, chunk: Chunk) -> Result<()> {
        slot.input.reserve(chunk.bytes.len() + INPUT_PADDING)?;
        if slot.input.is_mapped() {
            return slot.queue.fill(&slot.input, chunk.bytes).map(drop);
        }
        chunk.bytes.clone_into(&mut self.on_host);
        slot.queue.write(&slot.input, &self.on_host)
    }
}
