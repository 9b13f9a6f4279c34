//! What chapter 5 holds: its data, trials, tables and figures.
//!
//! The values are those printed in Kindström, *Network Intrusion Detection in Embedded/IoT Devices
//! using GPGPU*, Chalmers, 2018.

use indexmap::IndexMap;

/// The key of the run's experiment that holds its set-up.
pub const KEY: &str = "thesis";

/// The engine that filters and verifies on the CPU.
pub const CPU: &str = "dfc-cpu";
/// The engine that does both on the GPU.
pub const GPU: &str = "dfc-gpu";
/// The engine that filters on the GPU and verifies on the CPU.
pub const HETERO: &str = "dfc-hetero";
/// The engine that they are compared with.
pub const AHO_CORASICK: &str = "aho-corasick";
/// The engine that stands beside them, for what a GPU can do today.
pub const SIEVE: &str = "sieve-gpu";

/// The `stage` of the samples behind the tables.
pub const TABLES_STAGE: &str = "tables";
/// The `stage` of those behind the bar charts.
pub const BARS_STAGE: &str = "figures";
/// The `stage` of those behind the power traces.
pub const TRACES_STAGE: &str = "traces";

/// Every stage but the searches.
pub const STAGES: [&str; 3] = [TABLES_STAGE, BARS_STAGE, TRACES_STAGE];

/// The pattern sets, with their approximate counts. The first is the one that is tuned on.
pub const PATTERNS: [(&str, u64); 3] = [
    ("Snort HTTP", 2_500),
    ("emergingthreats.net HTTP", 9_500),
    ("All emergingthreats.net", 20_000),
];

/// The traffic sets, with their approximate bytes. The first is the one that is tuned on.
pub const TRAFFIC: [(&str, u64); 4] = [
    ("DARPA 2000", 300_000_000),
    ("ISCX day 2", 1_000_000_000),
    ("ISCX day 6", 1_000_000_000),
    ("Random", 1_000_000_000),
];

/// The place of the random bytes in [`TRAFFIC`], after the captures.
pub const RANDOM: usize = 3;

/// The parameters, in the order in which the thesis tunes them.
pub const PARAMETERS: [&str; 7] = [
    "map_memory",
    "granularity",
    "memory",
    "vectorized",
    "workgroup",
    "chunk_mb",
    "overlap",
];

/// One row of Table A.1 or A.2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Printed {
    /// The values of [`PARAMETERS`] but the last, between spaces. No row has overlap.
    values: &'static str,
    /// WRITE, READ, KERNEL, CPU and TOTAL, in milliseconds.
    pub ms: [u32; 5],
    /// ENERGY as printed, which is very likely about 100 times the joules.
    pub energy: u32,
}

const fn row(values: &'static str, ms: [u32; 5], energy: u32) -> Printed {
    Printed { values, ms, energy }
}

#[rustfmt::skip]
const GPU_ROWS: [Printed; 15] = [
    row("false 1 global false 128 10",  [431, 4870, 2596, 2730, 11170], 2867),
    row("true 1 global false 128 10",   [198,  945, 2750, 2661,  6787], 1806),
    row("true 8 global false 128 10",   [195,  678, 1829, 1191,  4118],  991),
    row("true 16 global false 128 10",  [195,  654, 1599, 1119,  3790],  923),
    row("true 24 global false 128 10",  [196,  653, 1488, 1108,  3670],  875),
    row("true 32 global false 128 10",  [194,  644, 1427,  963,  3451],  854),
    row("true 40 global false 128 10",  [196,  648, 1406,  899,  3440],  845),
    row("true 48 global false 128 10",  [196,  647, 1412,  764,  3464],  845),
    row("true 40 local false 128 10",   [194,  643, 6267,  900,  8411], 2238),
    row("true 40 texture false 128 10", [197,  646, 1777,  899,  3897],  996),
    row("true 40 global true 128 10",   [191,  637, 2065,  876,  4172], 1095),
    row("true 40 global false 64 10",   [196,  645, 1674,  892,  3784],  905),
    row("true 40 global false 256 10",  [196,  645, 1435,  892,  3501],  870),
    row("true 40 global false 128 20",  [246,  604, 1399,  693,  3212],  871),
    row("true 40 global false 128 25",  [286,  580, 1394,  641,  3187],  872),
];

#[rustfmt::skip]
const HETERO_ROWS: [Printed; 11] = [
    row("false 1 global false 128 10",  [436, 1313,   646, 2509,  5195], 1438),
    row("true 1 global false 128 10",   [183,  165,   807, 2475,  3858], 1192),
    row("true 8 global false 128 10",   [181,  163,   763, 2482,  3815], 1200),
    row("true 16 global false 128 10",  [185,  167,  1027, 2902,  4509], 1277),
    row("true 8 local false 128 10",    [183,  165, 22274, 3016, 25866], 8138),
    row("true 8 texture false 128 10",  [185,  166,  1070, 2903,  4548], 1320),
    row("true 8 global true 128 10",    [183,  164,  1084, 2940,  4594], 1285),
    row("true 8 global false 64 10",    [185,  167,   783, 2465,  3828], 1186),
    row("true 8 global false 256 10",   [183,  165,   763, 2500,  3839], 1202),
    row("true 8 global false 128 5",    [187,  173,   781, 2494,  3857], 1189),
    row("true 8 global false 128 20",   [201,  163,   765, 2709,  4080], 1207),
];

/// The rows that the thesis prints for an engine, the starting configuration first.
pub fn printed(engine: &str) -> &'static [Printed] {
    match engine {
        GPU => &GPU_ROWS,
        HETERO => &HETERO_ROWS,
        _ => &[],
    }
}

/// One engine, configured, on one of [`PATTERNS`] and one of [`TRAFFIC`].
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The engine.
    pub engine: String,
    /// The values of [`PARAMETERS`]; none for an engine that runs at its defaults.
    pub parameters: IndexMap<String, String>,
    /// A place in [`PATTERNS`].
    pub patterns: usize,
    /// A place in [`TRAFFIC`].
    pub traffic: usize,
}

impl Case {
    /// A printed row, on the data that the thesis tunes on.
    pub fn of(engine: &str, row: &Printed) -> Self {
        let values = row.values.split(' ').chain(["false"]);
        let parameters = PARAMETERS
            .into_iter()
            .zip(values)
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        Self {
            engine: engine.into(),
            parameters,
            patterns: 0,
            traffic: 0,
        }
    }

    /// An engine in the configuration that the thesis picked: its fastest row.
    pub fn picked(engine: &str, overlap: bool, patterns: usize, traffic: usize) -> Self {
        let mut parameters = IndexMap::new();
        if let Some(fastest) = printed(engine).iter().min_by_key(|row| row.ms[4]) {
            parameters = Self::of(engine, fastest).parameters;
            parameters["overlap"] = overlap.to_string();
        }
        Self {
            engine: engine.into(),
            parameters,
            patterns,
            traffic,
        }
    }
}

/// What a table or figure shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Some of an engine's printed rows, the base of EXE and ENE first, by one parameter or by all.
    Rows(&'static str, Option<&'static str>, &'static [usize]),
    /// The lengths of the patterns.
    Lengths,
    /// Both GPU variants with and without overlap, on all traffic.
    Overlap,
    /// Power over time.
    Traces,
    /// Some engines on some pattern sets and all traffic.
    Engines(&'static [&'static str], &'static [usize]),
    /// The greedy search of both GPU variants.
    Searches,
}

const VARIANTS: &[&str] = &[CPU, GPU, HETERO];

/// Every engine of the thesis.
pub const ENGINES: &[&str] = &[CPU, GPU, HETERO, AHO_CORASICK];

const ALL_OF_GPU: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14];
const ALL_OF_HETERO: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

const fn by(engine: &'static str, parameter: &'static str, rows: &'static [usize]) -> Content {
    Content::Rows(engine, Some(parameter), rows)
}

/// The tables and figures, under the names of their files.
pub const ITEMS: [(&str, Content); 24] = [
    ("table-5.1", by(GPU, "map_memory", &[0, 1])),
    ("table-5.2", by(HETERO, "map_memory", &[0, 1])),
    ("table-5.3", by(GPU, "granularity", &[1, 2, 3, 4, 5, 6, 7])),
    ("table-5.4", by(HETERO, "granularity", &[1, 2, 3])),
    ("table-5.5", by(GPU, "memory", &[6, 8, 9])),
    ("table-5.6", by(HETERO, "memory", &[2, 4, 5])),
    ("table-5.7", by(GPU, "vectorized", &[6, 10])),
    ("table-5.8", by(HETERO, "vectorized", &[2, 6])),
    ("table-5.9", by(GPU, "workgroup", &[6, 11, 12])),
    ("table-5.10", by(HETERO, "workgroup", &[2, 7, 8])),
    ("table-5.11", by(GPU, "chunk_mb", &[6, 13, 14])),
    ("table-5.12", by(HETERO, "chunk_mb", &[2, 9, 10])),
    ("table-A.1", Content::Rows(GPU, None, ALL_OF_GPU)),
    ("table-A.2", Content::Rows(HETERO, None, ALL_OF_HETERO)),
    ("figure-5.1", Content::Lengths),
    ("figure-5.2", Content::Overlap),
    ("figure-5.3", Content::Traces),
    ("figure-5.4", Content::Engines(VARIANTS, &[0])),
    ("figure-5.5", Content::Engines(VARIANTS, &[1])),
    ("figure-5.6", Content::Engines(VARIANTS, &[2])),
    ("figure-5.7", Content::Engines(ENGINES, &[0])),
    ("figure-5.8", Content::Engines(ENGINES, &[1])),
    ("comparison", Content::Engines(ENGINES, &[0, 1, 2])),
    ("searches", Content::Searches),
];

impl Content {
    /// The stage and the trials that it is made from, in the order in which it shows them.
    pub fn cases(self) -> (&'static str, Vec<Case>) {
        let on_all_traffic = |engine, overlap, patterns| {
            (0..TRAFFIC.len()).map(move |traffic| Case::picked(engine, overlap, patterns, traffic))
        };
        let both_ways = [(GPU, false), (GPU, true), (HETERO, false), (HETERO, true)].into_iter();
        match self {
            Self::Rows(engine, _, rows) => {
                let case = |&row: &usize| Case::of(engine, &printed(engine)[row]);
                (TABLES_STAGE, rows.iter().map(case).collect())
            }
            Self::Overlap => {
                let cases = both_ways.flat_map(|(engine, on)| on_all_traffic(engine, on, 0));
                (BARS_STAGE, cases.collect())
            }
            Self::Traces => {
                let engines = [(CPU, false)].into_iter().chain(both_ways);
                let cases = engines.map(|(engine, on)| Case::picked(engine, on, 0, 0));
                (TRACES_STAGE, cases.collect())
            }
            Self::Engines(engines, sets) => {
                let on_set = |&set| {
                    engines
                        .iter()
                        .flat_map(move |&engine| on_all_traffic(engine, true, set))
                };
                (BARS_STAGE, sets.iter().flat_map(on_set).collect())
            }
            Self::Lengths | Self::Searches => ("", Vec::new()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_varies_its_parameter_alone() {
        for (name, content) in ITEMS {
            let Content::Rows(_, Some(varied), _) = content else {
                continue;
            };
            let cases = content.cases().1;
            for case in &cases[1..] {
                let differing: Vec<_> = PARAMETERS
                    .into_iter()
                    .filter(|name| case.parameters[*name] != cases[0].parameters[*name])
                    .collect();
                assert_eq!(differing, [varied], "{name}");
            }
        }
    }

    #[test]
    fn the_picks_are_the_thesis_s() {
        let values = |engine| {
            Case::picked(engine, true, 0, 0)
                .parameters
                .into_values()
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(values(GPU), "true 40 global false 128 25 true");
        assert_eq!(values(HETERO), "true 8 global false 128 10 true");
    }
}
