//! Takes the input through the device a chunk at a time, each starting where the last left off.

use wattmatch_automata::{AtTarget, Gate, Kind, Start};
use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::nfa::{self, *};

use super::pieces::{Feeder, Piece};
use super::plan::{Node, Plan};
use crate::matching::gpu::{self, Pipeline, Slot, Stages};
use crate::matching::launch::Launch;
use crate::matching::{Compiler, Hit, Matcher, Sink};
use crate::opencl::{Access, Argument, Buffer, Device, Kernel, Result, Scope};
use crate::{Breakdown, Config, DeviceInfo, HostMemory, Metric};

pub(super) fn setup(config: &Config, device: Option<&DeviceInfo>) -> Result<Box<dyn Compiler>> {
    let merge = config.bool("merge")?;
    let launch = Launch::serial(config)?;
    let device = gpu::open(device, launch)?;
    let kernel = Kernel::new(&device, &nfa::kernel(), launch.workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let plan = Plan::new(patterns, merge)?;
        Ok(Box::new(NfaMatcher {
            program: Program::new(&device, kernel, &plan)?,
            pipeline: Pipeline::new(&device, launch, || Ok(()))?,
            feeder: Feeder::new(plan.looks_at_end()),
            plan,
        }) as Box<dyn Matcher>)
    }))
}

struct NfaMatcher {
    plan: Plan,
    pipeline: Pipeline<()>,
    program: Program,
    feeder: Feeder,
}

impl Matcher for NfaMatcher {
    fn batch_bytes(&self) -> usize {
        self.pipeline.launch.batch_bytes()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(self.pipeline.allocate(bytes))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<()> {
        self.feeder.feed(segment, |piece| {
            self.program.run(&mut self.pipeline, piece, sink)
        })
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown> {
        self.feeder
            .finish(|piece| self.program.run(&mut self.pipeline, piece, sink))?;
        Ok(self.pipeline.take_breakdown())
    }

    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        let mut metrics = (self.plan.metrics)();
        metrics.push(gpu::workgroup_used(&self.program.kernel));
        metrics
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

/// The kernel and the automaton on the device.
struct Program {
    kernel: Kernel,
    /// The kernel's `parts`, `nodes`, `edges` and `classes`.
    tables: [Buffer; 4],
    parts: usize,
    nodes: usize,
    /// What each node remembers between launches, in two halves. A launch reads half `parity` and
    /// writes the other, so it can be repeated until its matches have been delivered. The next
    /// launch must wait for that, which is why this engine has no `overlap`.
    memories: Buffer,
    parity: usize,
    high: Buffer,
}

/// `len` bytes of a piece, from offset `first`.
#[derive(Clone, Copy)]
struct Job<'a> {
    piece: Piece<'a>,
    first: usize,
    len: usize,
}

impl Program {
    fn new(device: &Device, kernel: Kernel, plan: &Plan) -> Result<Self> {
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
        let high_bytes = nodes.len().max(1).saturating_mul(8 * kernel.workgroup());
        Ok(Self {
            kernel,
            tables: [
                Buffer::constant(device, bytemuck::cast_slice(&parts))?,
                Buffer::constant(device, bytemuck::cast_slice(&nodes))?,
                Buffer::constant(device, bytemuck::cast_slice(&edges))?,
                Buffer::constant(device, bytemuck::cast_slice(&classes))?,
            ],
            parts: plan.parts.len(),
            nodes: nodes.len(),
            memories: Buffer::zeroed(device, 8 * nodes.len())?,
            parity: 0,
            high: Buffer::with_size(device, Access::ReadWrite, false, high_bytes)?,
        })
    }

    fn run(&mut self, pipeline: &mut Pipeline<()>, piece: Piece, sink: &mut Sink) -> Result<()> {
        let all = piece.segment.bytes.len();
        let size = pipeline.launch.chunk_bytes;
        let jobs = (0..all).step_by(size).map(|first| Job {
            piece,
            first,
            len: size.min(all - first),
        });
        pipeline.run(self, jobs, sink)
    }
}

impl Stages for Program {
    type Job<'a> = Job<'a>;
    type State = ();

    /// The kernel always starts at its input's first byte, so each launch uploads its own part.
    fn upload<'a>(&mut self, _: &mut Slot<()>, job: Job<'a>, _: &Scope<'a>) -> Result<usize> {
        Ok(if self.parts > 0 { job.len } else { 0 })
    }

    fn launch(&mut self, slot: &mut Slot<()>, job: Job) -> Result<()> {
        use Argument::{Buffer, Local, Number};

        let range = job.first + slot.part.start..job.first + slot.part.end;
        let [mut firsts, mut lasts] = [(); 2].map(|()| vec![0; range.len().div_ceil(64)]);
        job.piece.mark(range.clone(), &mut firsts, &mut lasts);
        let marks: Vec<[u64; 2]> = firsts.into_iter().zip(lasts).map(Into::into).collect();
        let input = &job.piece.segment.bytes[range];
        for (buffer, bytes) in [
            (&mut slot.input, input),
            (&mut slot.packets, bytemuck::cast_slice(&marks)),
        ] {
            buffer.reserve(bytes.len())?;
            slot.queue.write(buffer, bytes)?;
        }
        let arguments = [
            Buffer(&slot.input),
            Number(input.len()),
            Buffer(&slot.packets),
            Buffer(&self.memories),
            Number(self.nodes),
            Number(self.parity),
            Buffer(&self.high),
            Buffer(&slot.list),
            Number(slot.list.bytes() / size_of::<Hit>()),
            Buffer(&slot.counters),
        ];
        let items = self.kernel.workgroup();
        let tables = self.tables.iter().map(Buffer);
        let arguments = arguments
            .into_iter()
            .chain(tables)
            .chain([Local(4 * items)]);
        slot.queue
            .launch(&self.kernel, arguments, self.parts * items)
    }

    fn deliver(&mut self, slot: &mut Slot<()>, job: Job, sink: &mut Sink) -> Result<()> {
        self.parity = 1 - self.parity;
        let base = job.piece.segment.base + (job.first + slot.part.start) as u64;
        let deliver = |list: &[u8]| sink.deliver(base, bytemuck::cast_slice(list));
        slot.queue.receive(&slot.list, slot.list_bytes, deliver)
    }
}
