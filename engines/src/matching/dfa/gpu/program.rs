//! The kernel and its tables on the device.

use wattmatch_kernels::dfa::{self, Place, ROW_ENTRIES, Variant, WORKING_BYTES};

use crate::EngineError;
use crate::matching::dfa::build::Dfas;
use crate::opencl::{Argument, Buffer, Device, Kernel, Result};

pub(super) struct Program {
    pub dfas: Dfas,
    pub variant: Variant,
    pub kernel: Kernel,
    /// The number that each DFA's state 0 has among all states.
    pub first_states: Vec<u32>,
    /// Whether anything can match because a packet ends.
    pub has_finals: bool,
    /// The kernel's `dfas`, `all_classes` and `tables`, and then the buffer under `tables` if that
    /// is an image of one.
    buffers: Vec<Buffer>,
    local_bytes: usize,
}

impl Program {
    pub fn kernel(device: &Device, variant: Variant, workgroup: usize) -> Result<Kernel> {
        if variant.packets_in_texture || matches!(variant.place, Place::Texture | Place::Texture2d)
        {
            device.require_images(1)?;
        }
        Kernel::new(device, &dfa::kernel(variant), workgroup)
    }

    pub fn new(
        device: &Device,
        dfas: Dfas,
        mut variant: Variant,
        workgroup: usize,
    ) -> Result<Self> {
        let tables = &dfas.tables;
        if tables.iter().any(|table| table.states() > 1 << 16) {
            variant.entry_bytes = 4;
        }
        let entry_bytes = variant.entry_bytes as usize;
        let mut headers = Vec::new();
        let mut entries = Vec::new();
        let mut states = 0;
        for table in tables {
            let first = (entries.len() / entry_bytes) as u32;
            headers.push([first, table.columns as u32, table.first_match, states]);
            states += table.states() as u32;
            match entry_bytes {
                2 => entries.extend(
                    table
                        .next
                        .iter()
                        .flat_map(|&next| (next as u16).to_le_bytes()),
                ),
                _ => entries.extend_from_slice(bytemuck::cast_slice(&table.next)),
            }
        }
        let first_states = headers.iter().map(|header| header[3]).collect();
        headers.push([(entries.len() / entry_bytes) as u32, 0, 0, states]);
        let classes: Vec<u8> = tables.iter().flat_map(|table| table.classes).collect();

        let limits = device.info().limits;
        let local_bytes = tables.iter().map(|t| t.next.len()).max().unwrap_or(1) * entry_bytes;
        let mut buffers = vec![
            Buffer::constant(device, bytemuck::cast_slice(&headers))?,
            Buffer::constant(device, &classes)?,
        ];
        match variant.place {
            Place::Constant => fits("constant", entries.len(), limits.constant_bytes)?,
            Place::Local => fits("local", local_bytes + WORKING_BYTES, limits.local_bytes)?,
            _ => {}
        }
        if variant.place == Place::Texture2d {
            let row_bytes = ROW_ENTRIES as usize * entry_bytes;
            entries.resize(entries.len().max(1).next_multiple_of(row_bytes), 0);
            buffers.push(Buffer::image(
                device,
                &entries,
                entry_bytes,
                entries.len() / row_bytes,
            )?);
        } else {
            let buffer = Buffer::constant(device, &entries)?;
            if variant.place == Place::Texture {
                buffers.push(buffer.as_image(entry_bytes)?);
            }
            buffers.push(buffer);
        }
        Ok(Self {
            kernel: Self::kernel(device, variant, workgroup)?,
            has_finals: tables.iter().any(|table| !table.finals.is_empty()),
            dfas,
            variant,
            first_states,
            buffers,
            local_bytes,
        })
    }

    /// The kernel's last arguments.
    pub fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let local =
            (self.variant.place == Place::Local).then_some(Argument::Local(self.local_bytes));
        self.buffers[..3].iter().map(Argument::Buffer).chain(local)
    }
}

fn fits(place: &str, bytes: usize, room: u64) -> Result<()> {
    if bytes as u64 <= room {
        return Ok(());
    }
    Err(EngineError::Unsupported(format!(
        "a table of {bytes} bytes does not fit in the {room} of {place} memory; use memory=global or fewer patterns"
    )))
}
