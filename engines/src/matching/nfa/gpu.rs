//! Takes the input through the device a chunk at a time, each starting where the last left off.

use wattmatch_automata::{AtTarget, Gate, Kind, Start};
use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::nfa::{self, *};

use super::pieces::{Feeder, Piece};
use super::plan::{Node, Plan};
use crate::matching::launch::{Launch, MAX_LIST_BYTES};
use crate::matching::{Compiler, Hit, Matcher, Sink, gpu};
use crate::opencl::{
    Access, Argument, Buffer, Device, Kernel, Memory, Queue, Times, Transfers, pinned,
};
use crate::{Breakdown, Config, DeviceInfo, EngineError, HostMemory, Value};

pub(super) fn setup(
    config: &Config,
    device: Option<&DeviceInfo>,
) -> Result<Box<dyn Compiler>, EngineError> {
    let (merge, mut config) = (config.bool("merge")?, config.clone());
    config.set("map_memory", Value::Bool(false));
    config.set("overlap", Value::Bool(false));
    let launch = Launch::one_each(&config)?;
    let device = gpu::open(device, launch)?;
    let kernel = Kernel::up_to(&device, &nfa::kernel(), launch.workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let plan = Plan::new(patterns, merge)?;
        Ok(Box::new(NfaMatcher {
            runner: Runner::new(&device, kernel, &plan, launch.chunk_bytes)?,
            feeder: Feeder::new(plan.looks_at_end()),
            device,
            plan,
        }) as Box<dyn Matcher>)
    }))
}

struct NfaMatcher {
    device: Device,
    plan: Plan,
    runner: Runner,
    feeder: Feeder,
}

impl Matcher for NfaMatcher {
    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>, EngineError> {
        Ok(pinned(&self.device, bytes))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        self.feeder
            .feed(segment, |piece| self.runner.run(piece, sink))
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.feeder.finish(|piece| self.runner.run(piece, sink))?;
        Ok(Times::breakdown(
            &[std::mem::take(&mut self.runner.queue.times)],
            false,
        ))
    }

    fn figures(&mut self, _segment: Segment) -> Vec<(String, f64)> {
        (self.plan.figures)()
    }
}

/// A `Node` of `nfa_word.cl`, whose edges are added to `edges`.
fn encode(node: &Node, edges: &mut Vec<u32>) -> [u32; 8] {
    let flag = |is: bool, flag: u32| if is { flag } else { 0 };
    let (kind, detail) = match node.kind {
        Kind::State { start, latch, .. } => {
            let start =
                flag(start == Start::OfData, AT_START) | flag(start == Start::AllInput, ANYWHERE);
            (
                STATE | start | flag(latch, LATCHES) | flag(node.loops, LOOPS),
                node.class,
            )
        }
        Kind::Counter { target, at_target } => (
            COUNTER
                | flag(at_target == AtTarget::Latch, LATCHES)
                | flag(at_target == AtTarget::Roll, ROLLS),
            target,
        ),
        Kind::Gate(gate) => (
            flag(gate == Gate::And, AND_GATE) | flag(gate == Gate::Nor, NOR_GATE),
            0,
        ),
    };
    let flags = kind | flag(node.only_at_end, ONLY_AT_END) | flag(node.report.is_some(), REPORTS);
    let inputs = edges.len() as u32;
    edges.extend(node.inputs.iter().chain(&node.resets));
    let resets = inputs + node.inputs.len() as u32;
    [
        flags,
        detail,
        inputs,
        resets,
        edges.len() as u32,
        node.report.unwrap_or(0),
        node.cycle.end,
        0,
    ]
}

struct Runner {
    queue: Queue,
    kernel: Kernel,
    /// The kernel's `parts`, `nodes`, `edges` and `classes`.
    tables: [Memory; 4],
    parts: usize,
    nodes: usize,
    memories: Memory,
    parity: usize,
    high: Buffer,
    input: Buffer,
    marks: Buffer,
    list: Buffer,
    count: Buffer,
    most_list_bytes: u64,
    /// Lowered for good once a chunk's matches overflow the longest list.
    chunk_bytes: usize,
}

impl Runner {
    fn new(
        device: &Device,
        kernel: Kernel,
        plan: &Plan,
        chunk_bytes: usize,
    ) -> Result<Self, EngineError> {
        let mut edges = Vec::new();
        let nodes: Vec<_> = plan
            .nodes
            .iter()
            .map(|node| encode(node, &mut edges))
            .collect();
        let parts: Vec<u32> = [0]
            .into_iter()
            .chain(plan.parts.iter().map(|part| part.end))
            .collect();
        let classes: Vec<_> = plan.classes.iter().map(|class| class.0).collect();
        let buffer = |access| Buffer::new(device, access, false);
        let mut high = buffer(Access::ReadWrite)?;
        high.reserve(nodes.len().saturating_mul(8 * kernel.workgroup()))?;
        Ok(Self {
            queue: Queue::new(device, Transfers::Blocking)?,
            kernel,
            tables: [
                Memory::constant(device, bytemuck::cast_slice(&parts))?,
                Memory::constant(device, bytemuck::cast_slice(&nodes))?,
                Memory::constant(device, bytemuck::cast_slice(&edges))?,
                Memory::constant(device, bytemuck::cast_slice(&classes))?,
            ],
            parts: plan.parts.len(),
            nodes: nodes.len(),
            memories: Memory::zeroed(device, 8 * nodes.len())?,
            parity: 0,
            high,
            input: buffer(Access::Read)?,
            marks: buffer(Access::Read)?,
            list: buffer(Access::Write)?,
            count: buffer(Access::ReadWrite)?,
            most_list_bytes: device.info().limits.allocation_bytes.min(MAX_LIST_BYTES),
            chunk_bytes,
        })
    }

    fn run(&mut self, piece: Piece, sink: &mut Sink) -> Result<(), EngineError> {
        let (mut start, len) = (0, piece.segment.bytes.len());
        while start < len && self.parts > 0 {
            let end = len.min(start + self.chunk_bytes);
            let bytes = self.launch(piece, start..end)?;
            if bytes <= self.list.bytes() as u64 {
                let base = piece.segment.base + start as u64;
                if bytes > 0 {
                    let deliver = |list: &[u8]| sink.deliver(base, bytemuck::cast_slice(list));
                    self.queue.read(&self.list, 0..bytes as usize, deliver)?;
                }
                (start, self.parity) = (end, 1 - self.parity);
            } else if bytes <= self.most_list_bytes {
                self.list
                    .reserve((bytes + bytes / 4).min(self.most_list_bytes) as usize)?;
            } else if end - start > 1 {
                self.chunk_bytes = (end - start) / 2;
            } else {
                let reason = format!(
                    "the reports on one byte take {bytes} bytes, which the device cannot list"
                );
                return Err(EngineError::Unsupported(reason));
            }
        }
        Ok(())
    }

    /// Returns the bytes that the matches take, whether or not the list had room for them.
    fn launch(&mut self, piece: Piece, range: std::ops::Range<usize>) -> Result<u64, EngineError> {
        use Argument::{Buffer, Local, Memory, Number};

        let [mut firsts, mut lasts] = [(); 2].map(|()| vec![0; range.len().div_ceil(64)]);
        piece.mark(range.clone(), &mut firsts, &mut lasts);
        let marks: Vec<[u64; 2]> = firsts.into_iter().zip(lasts).map(Into::into).collect();
        let input = &piece.segment.bytes[range];
        for (buffer, bytes) in [
            (&mut self.input, input),
            (&mut self.marks, bytemuck::cast_slice(&marks)),
            (&mut self.count, &[0; 8]),
        ] {
            buffer.reserve(bytes.len())?;
            self.queue.write(buffer, bytes)?;
        }
        let arguments = [
            Buffer(&self.input),
            Number(input.len()),
            Buffer(&self.marks),
            Memory(&self.memories),
            Number(self.nodes),
            Number(self.parity),
            Buffer(&self.high),
            Buffer(&self.list),
            Number(self.list.bytes() / size_of::<Hit>()),
            Buffer(&self.count),
        ];
        let items = self.kernel.workgroup();
        let arguments = arguments
            .into_iter()
            .chain(self.tables.iter().map(Memory))
            .chain([Local(4 * items)]);
        self.queue
            .launch(&self.kernel, arguments, self.parts * items)?;
        self.queue.wait()?;
        let [count, wrapped]: [u32; 2] =
            self.queue
                .read(&self.count, 0..8, bytemuck::pod_read_unaligned)?;
        Ok(u64::from(if wrapped == 0 { count } else { u32::MAX }) * size_of::<Hit>() as u64)
    }
}
