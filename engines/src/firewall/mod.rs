//! The `firewall` job: give each packet the verdict of the first rule that it matches.
//!
//! A flow table remembers verdicts, so that most packets skip the rules. `docs/firewall.md` has
//! the design.

mod chained;
pub(crate) mod hashed;
mod rules;
mod trace;
mod tuned;

use std::ops::Range;
use std::time::{Duration, Instant};

use wattmatch_datasets::flows::{LONGEST_TTL_S, Packet, Rule};

use crate::declare::{count, parameter};
use crate::metrics::TABLE_BYTES;
use crate::{AnyEngine, Config, EngineError, EngineInfo, Kind, Metric, Unit, Value};
use rules::RuleList;
pub use trace::Trace;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Design {
    Chained,
    Tuned,
    Hashed,
    NoTable,
}

/// An engine of the job.
#[derive(Clone, Copy, Debug)]
pub struct Engine {
    /// Its name in experiments and results.
    pub name: &'static str,
    design: Design,
    summary: &'static str,
}

/// The engine whose verdicts are the right answer.
pub const REFERENCE: Engine = Engine {
    name: "rules-only",
    design: Design::NoTable,
    summary: "every packet through the rules",
};

/// The engines of the job.
#[rustfmt::skip]
pub const ENGINES: &[Engine] = &[
    Engine { name: "flow-chained", design: Design::Chained, summary: "a flow table of buckets with linked lists" },
    Engine { name: "flow-tuned", design: Design::Tuned, summary: "a flow table of cache lines, prefetched a batch ahead" },
    Engine { name: "flow-hashmap", design: Design::Hashed, summary: "a flow table in the hashbrown crate" },
    REFERENCE,
];

/// All but the first are of a flow table.
const METRICS: [Metric; 4] = [
    Metric::plain("flows", "Flows"),
    Metric::higher("fast_path_share", "Share of the fast path", Unit::None),
    Metric::lower("bytes_per_flow", "Table per flow", Unit::Bytes),
    TABLE_BYTES,
];

impl AnyEngine for Engine {
    fn info(&self) -> EngineInfo {
        let has_table = self.design != Design::NoTable;
        let mut parameters = Vec::new();
        if self.design == Design::Tuned {
            let help = "packets whose buckets are fetched together";
            parameters.push(count("batch", help, (1, 1024), &[16, 1, 4, 64]));
        }
        // These are the firewall's policy, which a search should not change.
        if has_table {
            let help = "the flows that a table is sized for; 0 for those of the traffic";
            parameters.push(count("capacity", help, (0, 1 << 28), &[0]));
            let help = "the seconds for which an entry holds";
            parameters.push(count("ttl_s", help, (1, LONGEST_TTL_S.into()), &[30]));
            let help = "enter denied flows too";
            let on = [Value::Bool(true)];
            parameters.push(parameter("keep_denied", help, Kind::Bool, on));
        }

        EngineInfo {
            name: self.name.into(),
            summary: self.summary.into(),
            parameters,
            uses_device: false,
            metrics: METRICS[..if has_table { METRICS.len() } else { 1 }].into(),
        }
    }
}

/// A verdict and the second at which it expires, in 24 bits. The default has expired.
#[derive(Clone, Copy, Default)]
struct Entry(u32);

impl Entry {
    fn allows(self) -> bool {
        self.0 & 1 == 1
    }

    fn holds_at(self, second: u32) -> bool {
        second < self.0 >> 1
    }
}

/// The rules, and the policy for what they decide.
struct SlowPath<const N: usize> {
    rules: RuleList<N>,
    ttl_s: u32,
    keeps_denied: bool,
    taken: u64,
}

impl<const N: usize> SlowPath<N> {
    /// The packet's verdict, and the entry to make for it, if any.
    fn judge(&mut self, packet: &Packet<N>) -> (bool, Option<Entry>) {
        self.taken += 1;
        let allows = self.rules.allows(&packet.flow);
        let entry = Entry((packet.second + self.ttl_s) << 1 | u32::from(allows));
        (allows, (allows || self.keeps_denied).then_some(entry))
    }
}

trait Table<const N: usize>: Send {
    /// Forgets every flow, and keeps its memory.
    fn clear(&mut self);

    fn filter(&mut self, packets: &[Packet<N>], slow: &mut SlowPath<N>, verdicts: &mut [bool]);

    fn bytes(&self) -> usize;
}

struct NoTable;

impl<const N: usize> Table<N> for NoTable {
    fn clear(&mut self) {}

    fn filter(&mut self, packets: &[Packet<N>], slow: &mut SlowPath<N>, verdicts: &mut [bool]) {
        for (packet, verdict) in packets.iter().zip(verdicts) {
            *verdict = slow.judge(packet).0;
        }
    }

    fn bytes(&self) -> usize {
        0
    }
}

/// The table and the rules of one version of IP.
struct Family<const N: usize> {
    table: Box<dyn Table<N>>,
    slow: SlowPath<N>,
    capacity: usize,
}

/// The flows that a table is sized for, where the traffic has `flows` of its version of IP.
fn capacity(config: &Config, flows: usize) -> usize {
    match config.integer("capacity") {
        Ok(given @ 1..) if flows > 0 => given as usize,
        _ => flows,
    }
}

impl<const N: usize> Family<N> {
    fn new(design: Design, config: &Config, rules: &[Rule], flows: usize) -> Self {
        let capacity = capacity(config, flows);
        let integer = |name| config.integer(name).unwrap_or(0);
        let table: Box<dyn Table<N>> = match design {
            _ if capacity == 0 => Box::new(NoTable),
            Design::NoTable => Box::new(NoTable),
            Design::Tuned => Box::new(tuned::Tuned::new(capacity, integer("batch") as usize)),
            Design::Chained => Box::new(chained::Chained::new(capacity)),
            Design::Hashed => Box::new(hashed::Hashed::new(capacity)),
        };
        let slow = SlowPath {
            rules: RuleList::new(rules),
            ttl_s: integer("ttl_s") as u32,
            keeps_denied: config.bool("keep_denied").unwrap_or(false),
            taken: 0,
        };
        Self {
            table,
            slow,
            capacity,
        }
    }

    fn clear(&mut self) {
        self.table.clear();
        self.slow.taken = 0;
    }

    fn filter(&mut self, packets: &[Packet<N>], verdicts: &mut [bool]) {
        self.table.filter(packets, &mut self.slow, verdicts);
    }
}

/// An engine in one configuration, with its tables.
pub struct Firewall {
    v4: Family<1>,
    v6: Family<4>,
}

impl Firewall {
    /// Checks `config` against the engine, and sizes the tables for `trace`.
    pub fn new(
        engine: Engine,
        config: &Config,
        rules: &[Rule],
        trace: &Trace,
    ) -> Result<Self, EngineError> {
        let config = engine.info().complete(config)?;
        Ok(Self {
            v4: Family::new(engine.design, &config, rules, trace.flows[0]),
            v6: Family::new(engine.design, &config, rules, trace.flows[1]),
        })
    }

    /// An upper estimate of the bytes of the tables, for so many flows of IPv4 and of IPv6.
    pub fn memory_needed(config: &Config, flows: [usize; 2]) -> u64 {
        let [v4, v6] = flows.map(|flows| capacity(config, flows) as u64);
        config.get("capacity").map_or(0, |_| 50 * v4 + 105 * v6)
    }

    /// Filters `trace` from empty tables, and returns the time that it took. The verdicts of its
    /// IPv4 packets come first.
    pub fn pass(&mut self, trace: &Trace, verdicts: &mut [bool]) -> Duration {
        assert_eq!(verdicts.len(), trace.packets());
        self.clear();
        let start = Instant::now();
        self.filter(trace, trace.lengths().map(|length| 0..length), verdicts);
        start.elapsed()
    }

    /// Empties the tables.
    pub fn clear(&mut self) {
        self.v4.clear();
        self.v6.clear();
    }

    /// Filters some of the trace's IPv4 packets and some of its IPv6 ones, into their places among all `verdicts`.
    pub fn filter(&mut self, trace: &Trace, [v4, v6]: [Range<usize>; 2], verdicts: &mut [bool]) {
        let (of_v4, of_v6) = verdicts.split_at_mut(trace.v4.len());
        self.v4.filter(&trace.v4[v4.clone()], &mut of_v4[v4]);
        self.v6.filter(&trace.v6[v6.clone()], &mut of_v6[v6]);
    }

    /// The metrics that the engine declares, after a pass over `trace`.
    pub fn metrics(&self, trace: &Trace) -> Vec<(Metric, f64)> {
        let Self { v4, v6 } = self;
        let bytes = (v4.table.bytes() + v6.table.bytes()) as f64;
        let values = [
            (trace.flows[0] + trace.flows[1]) as f64,
            1.0 - (v4.slow.taken + v6.slow.taken) as f64 / trace.packets() as f64,
            bytes / (v4.capacity + v6.capacity) as f64,
            bytes,
        ];
        let metrics = METRICS.into_iter().zip(values);
        metrics.take(if bytes == 0.0 { 1 } else { 4 }).collect()
    }
}
