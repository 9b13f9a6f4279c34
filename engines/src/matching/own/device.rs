//! Builds a user's kernel, and gives it the patterns.

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::{LISTING, OWN, Source};

use super::OwnKernel;
use crate::matching::Compiler;
use crate::matching::gpu::{self, Listing};
use crate::matching::launch::Launch;
use crate::opencl::{Argument, Buffer, Device, Kernel, Queue, Result, Transfers};
use crate::{Config, DeviceInfo, Value};

pub(super) fn setup(
    own: &OwnKernel,
    config: &Config,
    device: Option<&DeviceInfo>,
) -> Result<Box<dyn Compiler>> {
    let launch = Launch::blocking(config)?;
    let granularity = config.integer("granularity")? as usize;
    let device = gpu::open(device, launch)?;
    let text = program_text(own, config);
    let kernel = |name| {
        let source = Source::new(name, &[LISTING, OWN, &text], &[]);
        Kernel::new(&device, &source, launch.workgroup)
    };
    let table_words = config.integer("TABLE_WORDS").unwrap_or(0);
    let builder = (table_words > 0).then(|| kernel("build")).transpose()?;
    let kernel = kernel("match")?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let tables = tables(&device, patterns, table_words)?;
        if let Some(builder) = builder {
            let mut queue = Queue::new(&device, Transfers::Blocking)?;
            let arguments = tables.iter().map(Argument::Buffer);
            queue.launch(&builder, arguments, patterns.patterns().len().max(1))?;
            queue.wait()?;
        }
        let listing = Listing {
            kernel,
            tables,
            granularity,
        };
        let metrics = Box::new(|_: Segment| Vec::new());
        listing.into_matcher(&device, launch, patterns, metrics)
    }))
}

/// Values are defined in the text: among the compiler's options, a space would split one in two.
fn program_text(own: &OwnKernel, config: &Config) -> String {
    let mut text = String::new();
    for parameter in &own.macros {
        let value = match config.get(&parameter.name).unwrap_or(&parameter.default) {
            Value::Bool(on) => u8::from(*on).to_string(),
            value => value.to_string(),
        };
        text += &format!("#define {} {value}\n", parameter.name);
    }
    let file = own
        .file
        .replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
    format!("{text}#line 1 \"{file}\"\n{}\n", own.source)
}

/// The arguments that `PATTERN_ARGUMENTS` in `own.cl` declares.
fn tables(device: &Device, patterns: &PatternSet, table_words: u64) -> Result<Vec<Buffer>> {
    let mut sorted: Vec<_> = (0u32..).zip(patterns.patterns()).collect();
    sorted.sort_by_cached_key(|(_, pattern)| pattern.bytes().to_ascii_lowercase());
    let mut bytes = Vec::new();
    let mut records = Vec::new();
    let mut starts = [0u32; 257];
    for (id, pattern) in sorted {
        let offset = bytes.len() as u32;
        let length = pattern.bytes().len() as u32;
        records.push([id, offset, length, pattern.nocase().into()]);
        bytes.extend(pattern.bytes());
        starts[usize::from(pattern.bytes()[0].to_ascii_lowercase()) + 1] += 1;
    }
    (1..starts.len()).for_each(|byte| starts[byte] += starts[byte - 1]);
    let table_bytes = usize::try_from(table_words.saturating_mul(4)).unwrap_or(usize::MAX);
    Ok(vec![
        Buffer::constant(device, bytemuck::cast_slice(&records))?,
        Buffer::constant(device, &bytes)?,
        Buffer::constant(device, bytemuck::cast_slice(&starts))?,
        Buffer::zeroed(device, table_bytes)?,
    ])
}
