use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfc::Memory as Place;
use wattmatch_kernels::pfac::{self, ROOTS, STATES_PER_ROW};

use super::{STATE_BYTES, states};
use crate::matching::Compiler;
use crate::matching::dfc::chosen_memory;
use crate::matching::gpu::{self, Listing};
use crate::matching::launch::Launch;
use crate::metrics::TABLE_BYTES;
use crate::opencl::{Buffer, Device, Kernel, Result};
use crate::{Config, DeviceInfo, EngineError};

const ROW_BYTES: u64 = STATES_PER_ROW as u64 * STATE_BYTES;
/// The height that every full-profile OpenCL 1.2 device with images allows.
const MAX_ROWS: u64 = 8192;
/// The kernel indexes the table with 32 bits.
const MAX_TABLE_BYTES: u64 = 4 << 32;

pub(super) fn setup(config: &Config, device: Option<&DeviceInfo>) -> Result<Box<dyn Compiler>> {
    let launch = Launch::blocking(config)?;
    let place = chosen_memory(config)?;
    let device = gpu::open(device, launch)?;
    let in_image = place == Place::Texture;
    if in_image {
        device.require_images(ROW_BYTES as usize / 16)?;
    }
    let kernel = Kernel::new(&device, &pfac::kernel(place), launch.workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let size = table_bytes(&device, patterns, in_image)?;
        let table = transitions(patterns, size / STATE_BYTES as usize);
        let bytes = bytemuck::cast_slice(&table);
        let count = patterns.patterns().len() as u32;
        let tables = vec![
            Buffer::constant(&device, &count.to_ne_bytes())?,
            match in_image {
                true => Buffer::image(&device, bytes, 16, size / ROW_BYTES as usize)?,
                false => Buffer::constant(&device, bytes)?,
            },
        ];
        let listing = Listing {
            kernel,
            tables,
            granularity: 1,
        };
        let metrics = Box::new(move |_: Segment| vec![(TABLE_BYTES, size as f64)]);
        listing.into_matcher(&device, launch, patterns, metrics)
    }))
}

/// The table's size, unless the device cannot hold it.
fn table_bytes(device: &Device, patterns: &PatternSet, in_image: bool) -> Result<usize> {
    let bytes = states(patterns) * STATE_BYTES;
    let buffer_bytes = device.info().limits.allocation_bytes.min(isize::MAX as u64);
    let (bytes, most, what) = match in_image {
        true => (
            bytes.next_multiple_of(ROW_BYTES),
            MAX_ROWS * ROW_BYTES,
            "image",
        ),
        false => (bytes, MAX_TABLE_BYTES, "buffer"),
    };
    let most = most.min(buffer_bytes);
    if bytes > most {
        return Err(EngineError::Unsupported(format!(
            "the table takes {bytes} bytes, but one {what} holds {most}; use fewer patterns"
        )));
    }
    Ok(bytes as usize)
}

/// The table that `pfac.cl` describes, with room for `states` states.
fn transitions(patterns: &PatternSet, states: usize) -> Vec<u32> {
    let mut table = vec![0; 256 * states];
    let mut by_length: Vec<_> = (ROOTS..).zip(patterns.patterns()).collect();
    let mut unused = ROOTS + by_length.len() as u32;
    // With the shortest first, a pattern's last state is always new, so it can take its number.
    by_length.sort_by_key(|(_, pattern)| pattern.bytes().len());
    for (last_state, pattern) in by_length {
        let mut state = u32::from(pattern.nocase());
        for (length, &byte) in (1..).zip(pattern.bytes()) {
            let row = &mut table[256 * state as usize..];
            state = row[usize::from(byte)];
            if length == pattern.bytes().len() {
                state = last_state;
            } else if state == 0 {
                state = unused;
                unused += 1;
            }
            row[usize::from(byte)] = state;
            if pattern.nocase() {
                row[usize::from(byte.to_ascii_uppercase())] = state;
            }
        }
    }
    table
}
