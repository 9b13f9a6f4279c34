//! The firewall `flow-tuned`, and behind it `sieve-cpu` on the packets that it allows.
//!
//! The firewall takes the batches in order, as they share its flow table. They can be matched in any order.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crossbeam_utils::CachePadded;
use wattmatch_datasets::flows::{Header, Packets, Rule, Rules};
use wattmatch_datasets::{PatternSet, PatternSpec, Segment};

use super::{Answer, own};
use crate::firewall::{self, Firewall, Trace};
use crate::matching::{self, Matcher, Sink};
use crate::tasks::faults::Blocks;
use crate::tasks::{Graph, Task, Work};
use crate::{Config, EngineError};

const FILTER: usize = 0;
const MATCH: usize = 1;

/// The allowed packets, the matches, the sum of their ends, and their checksum. Those of batches add up.
type Found = [u64; 4];

struct Batch {
    packets: Range<usize>,
    /// Its places among the IPv4 packets, and among the IPv6 ones.
    lists: [Range<usize>; 2],
    allowed: Mutex<Vec<bool>>,
    found: Mutex<Found>,
}

struct Filter {
    firewall: Firewall,
    verdicts: Vec<bool>,
}

struct Scanner {
    matcher: Box<dyn Matcher + Send>,
    packet_ends: Vec<u32>,
}

pub struct Pipeline {
    packets: Arc<Packets>,
    trace: Trace,
    batches: Vec<Batch>,
    filter: Mutex<Filter>,
    /// One for each worker.
    scanners: Vec<CachePadded<Mutex<Scanner>>>,
    graph: Graph,
}

fn rules() -> Vec<Rule> {
    Rules::load(&PatternSpec::new("synthetic:acl"))
        .expect("the generator takes its defaults")
        .list
}

fn trace(packets: &Packets) -> Trace {
    let Ok(trace) = Trace::collect(|visit| {
        packets.headers.iter().copied().for_each(visit);
        Ok::<_, std::convert::Infallible>(())
    });
    trace
}

fn version(header: &Header) -> usize {
    usize::from(matches!(header, Header::V6(_)))
}

/// Puts verdicts in the order of `headers`, whose first IPv4 and IPv6 packets have the places `next`.
fn in_order<'a>(
    headers: &'a [Header],
    verdicts: &'a [bool],
    mut next: [usize; 2],
) -> impl Iterator<Item = bool> + 'a {
    headers.iter().map(move |header| {
        next[version(header)] += 1;
        verdicts[next[version(header)] - 1]
    })
}

fn found(allowed: &[bool], sink: &Sink) -> Found {
    let answer = sink.answer();
    [
        allowed.iter().filter(|allowed| **allowed).count() as u64,
        answer.matches,
        answer.end_sum,
        answer.checksum,
    ]
}

fn answer(batches: impl IntoIterator<Item = Found>) -> Answer {
    let add = |sum: Found, more: Found| std::array::from_fn(|at| sum[at].wrapping_add(more[at]));
    let sum = batches.into_iter().fold([0; 4], add);
    Answer {
        matches: Some(sum[1]),
        ..Answer::of(sum)
    }
}

impl Pipeline {
    pub fn new(
        packets: Arc<Packets>,
        patterns: &PatternSet,
        block_bytes: usize,
        workers: usize,
    ) -> Result<Self, EngineError> {
        let trace = trace(&packets);
        let tuned = firewall::ENGINES
            .iter()
            .find(|engine| engine.name == "flow-tuned");
        let firewall = Firewall::new(
            *tuned.expect("it is built in"),
            &Config::default(),
            &rules(),
            &trace,
        )?;
        let mut batches = Vec::new();
        let mut graph = Graph::default();
        let (mut first, mut lists) = (0, [0..0, 0..0]);
        for (packet, header) in packets.headers.iter().enumerate() {
            lists[version(header)].end += 1;
            if packets.span(first..packet + 1).len() >= block_bytes
                || packet + 1 == packets.headers.len()
            {
                let (table, verdicts, found) = (0, 2 * batches.len() + 1, 2 * batches.len() + 2);
                graph.add(Task::plain(FILTER), &[], &[table, verdicts]);
                graph.add(Task::plain(MATCH), &[verdicts], &[found]);
                batches.push(Batch {
                    packets: first..packet + 1,
                    lists: lists.clone(),
                    allowed: Mutex::default(),
                    found: Mutex::default(),
                });
                first = packet + 1;
                lists = lists.map(|list| list.end..list.end);
            }
        }
        let scanner = |_| {
            Ok(Mutex::new(Scanner {
                matcher: matching::movable_sieve(patterns)?,
                packet_ends: Vec::new(),
            })
            .into())
        };
        Ok(Self {
            filter: Mutex::new(Filter {
                firewall,
                verdicts: vec![false; trace.packets()],
            }),
            scanners: (0..workers)
                .map(scanner)
                .collect::<Result<_, EngineError>>()?,
            packets,
            trace,
            batches,
            graph,
        })
    }

    fn filter(&self, batch: &Batch) {
        let Filter { firewall, verdicts } = &mut *own(&self.filter);
        firewall.filter(&self.trace, batch.lists.clone(), verdicts);
        let places = [
            batch.lists[0].start,
            self.trace.lengths()[0] + batch.lists[1].start,
        ];
        let mut allowed = own(&batch.allowed);
        allowed.clear();
        allowed.extend(in_order(
            &self.packets.headers[batch.packets.clone()],
            verdicts,
            places,
        ));
    }

    /// Matches the allowed ones among a batch's `payloads`.
    fn scan(&self, batch: &Batch, payloads: &[u8], worker: usize) -> Found {
        let Scanner {
            matcher,
            packet_ends,
        } = &mut *own(&self.scanners[worker]);
        let allowed = own(&batch.allowed);
        let origin = self.packets.span(batch.packets.clone()).start;
        let mut sink = Sink::new();
        let mut first = batch.packets.start;
        for alike in allowed.chunk_by(|a, b| a == b) {
            let packets = first..first + alike.len();
            first = packets.end;
            let span = self.packets.span(packets.clone());
            if !alike[0] || span.is_empty() {
                continue;
            }
            let spans = packets.map(|packet| self.packets.span(packet..packet + 1));
            packet_ends.clear();
            packet_ends.extend(
                spans
                    .filter(|own| !own.is_empty())
                    .map(|own| (own.end - span.start) as u32),
            );
            let segment = Segment {
                bytes: &payloads[span.start - origin..span.end - origin],
                base: span.start as u64,
                packet_ends: Some(packet_ends),
            };
            matcher
                .scan(segment, &mut sink)
                .expect("a scan on the CPU cannot fail");
        }
        found(&allowed, &sink)
    }
}

impl Work for Pipeline {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(&self, task: usize, _: Range<usize>, worker: usize) {
        let batch = &self.batches[task / 2];
        match task % 2 {
            FILTER => self.filter(batch),
            _ => *own(&batch.found) = self.scan(batch, self.input(task / 2), worker),
        }
    }

    fn reset(&self) {
        own(&self.filter).firewall.clear();
        for batch in &self.batches {
            own(&batch.allowed).clear();
            *own(&batch.found) = Found::default();
        }
    }

    fn answer(&self) -> Answer {
        answer(self.batches.iter().map(|batch| *own(&batch.found)))
    }
}

/// The state is what each batch has found. The flow table only saves time, so it is no part of that.
impl Blocks for Pipeline {
    fn count(&self) -> usize {
        self.batches.len()
    }

    fn start(&self) -> Vec<u64> {
        vec![Found::default(); self.batches.len()].into_flattened()
    }

    fn input(&self, block: usize) -> &[u8] {
        &self.packets.payloads[self.packets.span(self.batches[block].packets.clone())]
    }

    fn compute(&self, _: &[u64], block: usize, input: &[u8], output: &mut Vec<u64>) {
        self.filter(&self.batches[block]);
        output.extend(self.scan(&self.batches[block], input, 0));
    }

    fn apply(&self, state: &mut [u64], block: usize, output: &[u64]) {
        state[block * output.len()..][..output.len()].copy_from_slice(output);
    }

    fn answer_of(&self, state: &[u64]) -> Answer {
        answer(state.as_chunks().0.iter().copied())
    }
}

/// Every packet through the rules, and each allowed one through the reference matcher.
pub fn reference(packets: &Packets, patterns: &PatternSet) -> Result<Answer, EngineError> {
    let trace = trace(packets);
    let mut verdicts = vec![false; trace.packets()];
    Firewall::new(firewall::REFERENCE, &Config::default(), &rules(), &trace)?
        .pass(&trace, &mut verdicts);
    let mut matcher = matching::reference(patterns);
    let mut sink = Sink::new();
    for (packet, is_allowed) in
        in_order(&packets.headers, &verdicts, [0, trace.lengths()[0]]).enumerate()
    {
        let span = packets.span(packet..packet + 1);
        if is_allowed && !span.is_empty() {
            let segment = Segment {
                base: span.start as u64,
                packet_ends: Some(&[span.len() as u32]),
                bytes: &packets.payloads[span],
            };
            matcher.scan(segment, &mut sink)?;
        }
    }
    matcher.finish(&mut sink)?;
    Ok(answer([found(&verdicts, &sink)]))
}
