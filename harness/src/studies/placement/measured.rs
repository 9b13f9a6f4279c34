//! A trace replayed on real hosts: its record, and the paper's Figures 5.6 and 5.7 from that.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use wattmatch_plots::{Axis, Chart, Datum, Error, Figure, Grid, Output, Section, Trace};
use wattmatch_results::{Cell, Estimate, Summary, Table, in_words};

use super::{Placement, Policy, Study};

/// What a host measured of itself before the trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub seconds_per_mb: f64,
    pub idle_w: Option<f64>,
    pub busy_w: Option<f64>,
    /// The idleness that its sensors need on both sides of a replay.
    pub quiet_s: f64,
    /// What its energy covers.
    pub scope: String,
    pub processor: String,
}

/// A host's load at some time, in percent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Usage {
    pub time_s: f64,
    pub cpu: f64,
    pub memory: f64,
}

/// A job's stay on one host. Times count from the first arrival.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stay {
    pub job: usize,
    pub host: String,
    pub start_s: f64,
    pub end_s: f64,
    /// The job's iterations before and after. With none, the host was lost.
    pub iterations: Option<[usize; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Totals {
    pub runtime_s: f64,
    pub response_s: f64,
    pub energy_j: Option<f64>,
    pub migrations: u64,
}

/// One host's part in a replay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostRecord {
    pub profile: Profile,
    pub launch_s: f64,
    pub energy_j: Option<f64>,
    /// Why there is none.
    pub energy_reason: String,
    pub usage: Vec<Usage>,
}

/// The trace, once under one policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    pub policy: String,
    pub measured: Totals,
    /// The simulator's, from the hosts' profiles.
    pub forecast: Totals,
    pub hosts: IndexMap<String, HostRecord>,
    /// The hosts that were lost in it, or before it.
    pub missing: Vec<String>,
    /// The jobs whose answer was not the plain computation's.
    pub wrong: Vec<usize>,
    pub stays: Vec<Stay>,
}

impl Replay {
    /// Whether it can stand beside the others.
    pub fn is_sound(&self) -> bool {
        self.missing.is_empty() && self.wrong.is_empty()
    }
}

/// `placement.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// A hash of the jobs, the points, the hosts and their sensors.
    pub identity: String,
    pub jobs: usize,
    pub mock_sensors: bool,
    /// Whether some hosts were one machine.
    pub shares_machine: bool,
    pub replays: Vec<Replay>,
}

type Quantity = fn(&Totals) -> Option<f64>;

const QUANTITIES: [(&str, Quantity); 3] = [
    ("Runtime (s)", |totals| Some(totals.runtime_s)),
    ("Energy (J)", |totals| totals.energy_j),
    ("Mean response (s)", |totals| Some(totals.response_s)),
];

const PERCENTILES: [(&str, f64); 5] = [
    ("most", 1.0),
    ("75 %", 0.75),
    ("median", 0.5),
    ("25 %", 0.25),
    ("least", 0.0),
];

impl Record {
    /// The sound replays of each policy, in the paper's order.
    fn by_policy(&self) -> IndexMap<&str, Vec<&Replay>> {
        let mut all: IndexMap<&str, Vec<_>> = IndexMap::new();
        for replay in self.replays.iter().filter(|replay| replay.is_sound()) {
            all.entry(&replay.policy).or_default().push(replay);
        }
        all.sort_by_cached_key(|name, _| name.to_lowercase());
        all
    }

    fn notes(&self) -> Vec<String> {
        let hosts = self.replays.iter().flat_map(|replay| &replay.hosts);
        let count = IndexSet::<_>::from_iter(hosts.clone().map(|(name, _)| name)).len();
        let mut notes = vec![format!(
            "{} k-means jobs on {count} hosts, whose idle power counts throughout. The forecast is a simulation over each host's probe.",
            self.jobs
        )];
        let scopes = IndexSet::<_>::from_iter(hosts.clone().map(|(_, host)| &host.profile.scope));
        if scopes.len() > 1 {
            notes.push("The hosts' sensors cover different things.".into());
        }
        notes.extend(scopes.into_iter().map(|scope| format!("{scope}.")));
        let reasons =
            hosts.filter(|(_, host)| host.profile.idle_w.is_some() && host.energy_j.is_none());
        notes.extend(IndexSet::<_>::from_iter(reasons.map(|(name, host)| {
            format!(
                "{name} has no energy in some replay: {}.",
                host.energy_reason
            )
        })));
        notes.extend(
            self.shares_machine.then(|| {
                "Some hosts are one machine, so they share its cores and its load.".into()
            }),
        );
        notes
            .extend(self.mock_sensors.then(|| {
                "The sensors were mocks, so the energy is not a real measurement.".into()
            }));
        for replay in self.replays.iter().filter(|replay| !replay.is_sound()) {
            let cause = match replay.wrong.len() {
                0 => format!(
                    "every answer was right, but it lacked {}",
                    in_words(&replay.missing, "and")
                ),
                count => format!("{count} answers were wrong"),
            };
            notes.push(format!(
                "A replay under {} is left out: {cause}.",
                replay.policy
            ));
        }
        notes
    }

    pub fn table(&self) -> Table {
        let headings = QUANTITIES
            .iter()
            .flat_map(|(label, _)| [(*label).to_owned(), format!("{label}, forecast")]);
        let headings = ["Policy".to_owned()]
            .into_iter()
            .chain(headings)
            .chain(["Moves", "Moves, forecast"].map(String::from));
        let mut table = Table::new(
            "Measured placement, beside the simulator's forecast",
            headings,
        );
        for (policy, replays) in self.by_policy() {
            let cells = QUANTITIES.iter().flat_map(|(_, of)| {
                let [measured, forecast] = estimates(&replays, *of);
                [
                    measured.into(),
                    forecast.map_or(f64::NAN, |forecast| forecast.mean).into(),
                ]
            });
            let moves = estimates(&replays, |totals| Some(totals.migrations as f64));
            let moves = moves.map(|moves| {
                Cell::fixed(
                    moves.map_or(f64::NAN, |moves| moves.mean),
                    usize::from(replays.len() > 1),
                )
            });
            table.rows.push(
                [policy.into()]
                    .into_iter()
                    .chain(cells)
                    .chain(moves)
                    .collect(),
            );
        }
        table.notes = self.notes();
        table
    }

    fn figure(&self, name: &str, caption: &str, panels: Vec<(String, Chart)>) -> Figure {
        Figure {
            name: name.into(),
            caption: caption.into(),
            panels,
            notes: self.notes(),
            mock_sensors: self.mock_sensors,
            ..Figure::default()
        }
    }

    fn totals(&self) -> Figure {
        let policies = self.by_policy();
        let panel = |(label, of): &(&str, Quantity)| {
            let both = Vec::from_iter(policies.values().map(|replays| estimates(replays, *of)));
            let grid = Grid {
                axis: Axis::lower(*label),
                categories: policies.keys().map(|name| (*name).into()).collect(),
                series: vec![
                    (
                        "measured".into(),
                        both.iter().map(|both| both[0].map(Datum::from)).collect(),
                    ),
                    (
                        "forecast".into(),
                        both.iter()
                            .map(|both| both[1].map(|forecast| forecast.mean.into()))
                            .collect(),
                    ),
                ],
                ..Grid::default()
            };
            both.iter()
                .any(|both| both[0].is_some())
                .then(|| (String::new(), Chart::Bars(grid)))
        };
        self.figure(
            "figure-5.7",
            "Runtime and energy of the trace, by placement policy",
            QUANTITIES[..2].iter().filter_map(panel).collect(),
        )
    }

    fn usage(&self) -> Figure {
        let mut policies = self.by_policy();
        let papers = [Policy::Weighted(0.0), Policy::Weighted(1.0), Policy::Blind]
            .map(|policy| policy.to_string());
        if policies.len() > papers.len() {
            policies.sort_by_cached_key(|name, _| {
                papers
                    .iter()
                    .position(|own| own == name)
                    .unwrap_or(papers.len())
            });
            policies.truncate(papers.len());
        }
        let panels_of = |label: &'static str, of: fn(&Usage) -> f64| {
            let each = policies.iter();
            each.map(move |(policy, replays)| {
                ((*policy).to_owned(), percentiles(replays[0], label, of))
            })
        };
        let cpu = panels_of("CPU (%)", |usage| usage.cpu);
        let panels = cpu
            .chain(panels_of("Memory (%)", |usage| usage.memory))
            .collect();
        self.figure(
            "figure-5.6",
            "CPU and memory in use, as percentiles over the hosts, in each policy's first replay",
            panels,
        )
    }
}

/// Of what was measured, and of the forecast. Each needs a value from every replay.
fn estimates(replays: &[&Replay], of: Quantity) -> [Option<Estimate>; 2] {
    let sides: [fn(&Replay) -> &Totals; 2] = [|replay| &replay.measured, |replay| &replay.forecast];
    sides.map(|side| {
        Estimate::of(
            &replays
                .iter()
                .map(|replay| of(side(replay)))
                .collect::<Option<Vec<_>>>()?,
        )
    })
}

fn percentiles(replay: &Replay, label: &str, of: fn(&Usage) -> f64) -> Chart {
    let mut rails = PERCENTILES.map(|(name, _)| (name.to_owned(), Vec::new()));
    for Usage { time_s, .. } in replay.hosts.values().take(1).flat_map(|host| &host.usage) {
        let then = |host: &HostRecord| {
            host.usage
                .get(host.usage.partition_point(|usage| usage.time_s < *time_s))
                .or(host.usage.last())
                .map(of)
        };
        let mut values = Vec::from_iter(replay.hosts.values().filter_map(then));
        values.sort_by(f64::total_cmp);
        for ((_, readings), (_, share)) in rails.iter_mut().zip(PERCENTILES) {
            let rank = share * (values.len() - 1) as f64;
            let [below, above] = [rank.floor(), rank.ceil()].map(|rank| values[rank as usize]);
            readings.push((*time_s, Some(below + rank.fract() * (above - below))));
        }
    }
    Chart::Trace(Trace {
        axis: Axis::plain(label),
        rails: rails.into(),
        phases: Vec::new(),
    })
}

impl Study<Record> for Placement {
    fn report(
        &self,
        record: &Record,
        _: &[&Summary],
        output: &mut Output,
    ) -> Result<Section, Error> {
        for figure in [record.usage(), record.totals()]
            .iter()
            .filter(|figure| !figure.panels.is_empty())
        {
            output.figure(figure)?;
        }
        Ok(Section {
            tables: vec![output.table("placement", record.table())?],
            ..Section::default()
        })
    }
}
