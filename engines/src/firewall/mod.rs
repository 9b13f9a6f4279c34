//! The `firewall` job: give each packet the verdict of the first rule that it matches.
//!
//! A flow table remembers verdicts, so that most packets skip the rules. `docs/firewall.md` has
//! the design.

mod chained;
pub(crate) mod hashed;
mod rules;
mod trace;
mod tuned;

use std::time::{Duration, Instant};

use wattmatch_datasets::flows::{LONGEST_TTL_S, Packet, Rule};

use crate::declare::{count, parameter};
use crate::{Config, EngineError, EngineInfo, Kind, Value};
use rules::RuleList;
pub use trace::Trace;

/// The engine whose verdicts are the right answer.
pub const REFERENCE: &str = "rules-only";

const ENGINES: [(&str, &str); 4] = [
    ("flow-chained", "a flow table of buckets with linked lists"),
    (
        "flow-tuned",
        "a flow table of cache lines, prefetched a batch ahead",
    ),
    ("flow-hashmap", "a flow table in the hashbrown crate"),
    (REFERENCE, "every packet through the rules"),
];
const FIGURES: [&str; 4] = ["flows", "fast_path_share", "bytes_per_flow", "table_bytes"];

/// The engines of the job.
pub fn engines() -> Vec<EngineInfo> {
    ENGINES.map(|(name, summary)| info(name, summary)).into()
}

fn info(name: &str, summary: &str) -> EngineInfo {
    let mut parameters = Vec::new();
    if name == "flow-tuned" {
        let help = "packets whose buckets are fetched together";
        parameters.push(count("batch", help, (1, 1024), &[16, 1, 4, 64]));
    }
    // These are the firewall's policy, which a search should not change.
    if name != REFERENCE {
        parameters.extend([
            count(
                "capacity",
                "the flows that a table is sized for; 0 for those of the traffic",
                (0, 1 << 28),
                &[0],
            ),
            count(
                "ttl_s",
                "the seconds for which an entry holds",
                (1, LONGEST_TTL_S.into()),
                &[30],
            ),
            parameter(
                "keep_denied",
                "enter denied flows too",
                Kind::Bool,
                [Value::Bool(true)],
            ),
        ]);
    }
    let figures = &FIGURES[..if name == REFERENCE { 1 } else { FIGURES.len() }];
    EngineInfo {
        name: name.into(),
        summary: summary.into(),
        parameters,
        uses_device: false,
        figures: figures.iter().map(|&name| name.into()).collect(),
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

trait Table<const N: usize> {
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
    let given = config.integer("capacity").unwrap_or(0) as usize;
    if given == 0 || flows == 0 {
        flows
    } else {
        given
    }
}

impl<const N: usize> Family<N> {
    fn new(engine: &str, config: &Config, rules: &[Rule], flows: usize) -> Self {
        let (capacity, integer) = (capacity(config, flows), |name| config.integer(name));
        let table: Box<dyn Table<N>> = match (engine, integer("batch")) {
            _ if capacity == 0 || engine == REFERENCE => Box::new(NoTable),
            (_, Ok(batch)) => Box::new(tuned::Tuned::new(capacity, batch as usize)),
            ("flow-chained", _) => Box::new(chained::Chained::new(capacity)),
            _ => Box::new(hashed::Hashed::new(capacity)),
        };
        let slow = SlowPath {
            rules: RuleList::new(rules),
            ttl_s: integer("ttl_s").unwrap_or(0) as u32,
            keeps_denied: config.bool("keep_denied").unwrap_or(false),
            taken: 0,
        };
        Self {
            table,
            slow,
            capacity,
        }
    }

    fn pass(&mut self, packets: &[Packet<N>], verdicts: &mut [bool]) -> Duration {
        self.table.clear();
        self.slow.taken = 0;
        let start = Instant::now();
        self.table.filter(packets, &mut self.slow, verdicts);
        start.elapsed()
    }
}

/// An engine in one configuration, with its tables.
pub struct Firewall {
    v4: Family<1>,
    v6: Family<4>,
}

impl Firewall {
    /// Checks `config` against one of [`engines`], and sizes the tables for `trace`.
    pub fn new(
        engine: &str,
        config: &Config,
        rules: &[Rule],
        trace: &Trace,
    ) -> Result<Self, EngineError> {
        let found = engines().into_iter().find(|info| info.name == engine);
        let unknown = || EngineError::Failed(format!("there is no firewall engine `{engine}`"));
        let config = found.ok_or_else(unknown)?.complete(config)?;
        Ok(Self {
            v4: Family::new(engine, &config, rules, trace.flows[0]),
            v6: Family::new(engine, &config, rules, trace.flows[1]),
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
        let (of_v4, of_v6) = verdicts.split_at_mut(trace.v4.len());
        self.v4.pass(&trace.v4, of_v4) + self.v6.pass(&trace.v6, of_v6)
    }

    /// The figures that [`engines`] declare, after a pass over `trace`.
    pub fn figures(&self, trace: &Trace) -> Vec<(String, f64)> {
        let Self { v4, v6 } = self;
        let bytes = (v4.table.bytes() + v6.table.bytes()) as f64;
        let values = [
            (trace.flows[0] + trace.flows[1]) as f64,
            1.0 - (v4.slow.taken + v6.slow.taken) as f64 / trace.packets() as f64,
            bytes / (v4.capacity + v6.capacity) as f64,
            bytes,
        ];
        let figures = FIGURES.map(String::from).into_iter().zip(values);
        figures.take(if bytes == 0.0 { 1 } else { 4 }).collect()
    }
}
