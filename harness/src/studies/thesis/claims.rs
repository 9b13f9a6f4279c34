//! The thesis's claims, tested on this run.

use wattmatch_core::Metric;
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Cell, Coverage, Table};

use super::Lookup;
use super::chapter::{
    AHO_CORASICK, BARS_STAGE, CPU, Case, GPU, HETERO, PATTERNS, RANDOM, TABLES_STAGE, TRAFFIC,
    printed,
};
use super::lookup::{PATTERNS_WITHIN, TRAFFIC_WITHIN};
use super::tables::gain;

/// How far a measured ratio may lie from a printed one, as a share of it.
const TOLERANCE: f64 = 0.1;

/// How much slower than a rival still counts as equally fast.
const LEVEL: f64 = 0.05;

/// With fewer launches, chunk size and overlap cannot show their effect.
const LEAST_CHUNKS: f64 = 5.0;

/// The thesis ran Aho-Corasick on the first two pattern sets only.
const SETS_WITH_AHO_CORASICK: usize = 2;

pub struct Claim {
    says: String,
    cells: &'static str,
    formula: &'static str,
    printed: f64,
    /// Whether any value from `printed` up agrees, or only one near it.
    at_least: bool,
    measured: Option<f64>,
    obstacles: Vec<&'static str>,
}

impl Claim {
    fn verdict(&self) -> String {
        let agrees = |value: f64| {
            if self.at_least {
                value >= self.printed - LEVEL
            } else {
                (value / self.printed - 1.0).abs() <= TOLERANCE
            }
        };
        match self.measured.filter(|_| self.obstacles.is_empty()) {
            Some(value) if agrees(value) => "holds".into(),
            Some(_) => "fails".into(),
            None => format!("not comparable: {}", self.obstacles.join(", ")),
        }
    }
}

/// Ratios between pairs of trials of one stage.
struct Pairs<'a> {
    lookup: &'a Lookup<'a>,
    stage: &'static str,
    /// The base, and the trial that is said to beat it.
    pairs: Vec<(Case, Case)>,
}

impl Pairs<'_> {
    /// Each pair's gain, if all were measured.
    fn gains(&self, metric: &Metric) -> Option<Vec<f64>> {
        let summary = |case| self.lookup.summary(self.stage, case);
        self.pairs
            .iter()
            .map(|(base, trial)| Some(gain(summary(base), summary(trial), metric)?.value))
            .collect()
    }

    fn claim(
        &self,
        says: String,
        (cells, formula): (&'static str, &'static str),
        printed: f64,
        measured: Option<f64>,
    ) -> Claim {
        let lookup = self.lookup;
        let cases = || self.pairs.iter().flat_map(|(base, trial)| [base, trial]);
        let chunks = |case: &Case| {
            let chunk_mb: f64 = lookup
                .setup
                .parameters(case)
                .get("chunk_mb")?
                .parse()
                .ok()?;
            Some((lookup.traffic(case.traffic)?.bytes as f64 / 1e6 / chunk_mb).ceil())
        };
        let few_chunks = |case| chunks(case).is_some_and(|count| count < LEAST_CHUNKS);
        let is_lowered = |case| {
            let summary = lookup.summary(self.stage, case);
            summary.is_some_and(|summary| !summary.lowered().is_empty())
        };
        let obstacles = [
            (!lookup.on_the_board(), "other hardware"),
            (cases().any(|case| lookup.stands_in(case)), "synthetic data"),
            (
                cases().any(|case| lookup.has_other_count(case)),
                "another count of patterns",
            ),
            (
                cases().any(|case| lookup.has_other_size(case)),
                "another size of traffic",
            ),
            (cases().any(few_chunks), "too few chunks"),
            (lookup.setup.chunk_scale != 1.0, "scaled chunks"),
            (!lookup.setup.thesis_pipeline, "packed pipeline"),
            (cases().any(is_lowered), "smaller work-groups"),
            (measured.is_none(), "not measured"),
        ];
        let obstacles = obstacles
            .into_iter()
            .filter_map(|(applies, obstacle)| applies.then_some(obstacle))
            .collect();
        Claim {
            says,
            cells,
            formula,
            printed,
            at_least: false,
            measured,
            obstacles,
        }
    }
}

pub fn test(lookup: &Lookup) -> Vec<Claim> {
    let pairs = |stage, pairs| Pairs {
        lookup,
        stage,
        pairs,
    };
    let mut claims = Vec::new();
    for (engine, cells, value) in [
        (GPU, "Table A.1: the first row, and that with CHUNK 25", 3.5),
        (HETERO, "Table A.2: the first and third rows", 1.36),
    ] {
        let start = Case::of(engine, &printed(engine)[0]);
        let picked = Case::picked(engine, false, 0, 0);
        let tuning = pairs(TABLES_STAGE, vec![(start, picked)]);
        let measured = tuning.gains(&TOTAL_MS).map(|gains| gains[0]);
        let says = format!("Tuning speeds up {engine}");
        let method = (cells, "the first TOTAL over the second");
        claims.push(tuning.claim(says, method, value, measured));
    }
    for (engine, value) in [(GPU, 1.26), (HETERO, 1.35)] {
        let on = |traffic| {
            [false, true]
                .map(|on| Case::picked(engine, on, 0, traffic))
                .into()
        };
        let overlap = pairs(BARS_STAGE, (0..RANDOM).map(on).collect());
        let measured = overlap
            .gains(&TOTAL_MS)
            .map(|gains| gains.iter().product::<f64>().powf(1.0 / gains.len() as f64));
        let method = (
            "Figure 5.2: the three captures, since the thesis names no single one",
            "geometric mean of time without overlap over time with it",
        );
        let says = format!("Overlap speeds up {engine}");
        claims.push(overlap.claim(says, method, value, measured));
    }

    let against = |rival, sets: usize, traffic: usize| {
        let pair = move |set, on| [rival, GPU].map(|e| Case::picked(e, true, set, on)).into();
        (0..sets).flat_map(move |set| (0..traffic).map(move |on| pair(set, on)))
    };
    let rivals = [
        (CPU, PATTERNS.len()),
        (HETERO, PATTERNS.len()),
        (AHO_CORASICK, SETS_WITH_AHO_CORASICK),
    ];
    let all = rivals.map(|(rival, sets)| against(rival, sets, TRAFFIC.len()));
    let everywhere = pairs(BARS_STAGE, all.into_iter().flatten().collect());
    let measured = everywhere
        .gains(&TOTAL_MS)
        .and_then(|gains| gains.into_iter().reduce(f64::min));
    let method = (
        "Figures 5.4 to 5.8: every bar",
        "least of a rival's time over dfc-gpu's",
    );
    let says = format!("{GPU} is fastest everywhere");
    claims.push(Claim {
        at_least: true,
        ..everywhere.claim(says, method, 1.0, measured)
    });

    let captures = against(AHO_CORASICK, SETS_WITH_AHO_CORASICK, RANDOM);
    let captures = pairs(BARS_STAGE, captures.collect());
    let gains = captures.gains(&TOTAL_MS).into_iter().flatten();
    let peak = gains.enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    let method = (
        "Figures 5.7 and 5.8: the three captures",
        "greatest of aho-corasick's time over dfc-gpu's",
    );
    let says = format!("{GPU} beats {AHO_CORASICK} by up to");
    claims.push(captures.claim(says, method, 1.67, peak.map(|(_, gain)| gain)));

    let share = peak.and_then(|(place, _)| {
        let (base, trial) = &captures.pairs[place];
        let whole = |case| {
            lookup
                .summary(BARS_STAGE, case)
                .filter(|summary| summary.energy_coverage == Coverage::Full)
        };
        Some(gain(whole(trial), whole(base), &ENERGY_J)?.value)
    });
    let method = (
        "The cell of the claim above",
        "dfc-gpu's energy over aho-corasick's, both fully covered by sensors",
    );
    claims.push(captures.claim("…with this share of its energy".into(), method, 0.54, share));
    claims
}

pub fn verdicts(lookup: &Lookup, claims: &[Claim]) -> Table {
    let mut table = Table::new(
        "The thesis's claims",
        ["Claim", "Thesis", "Measured", "Verdict"],
    );
    for claim in claims {
        let measured = claim
            .measured
            .map_or(Cell::Missing, |value| Cell::fixed(value, 2));
        table.rows.push(vec![
            claim.says.as_str().into(),
            Cell::fixed(claim.printed, 2),
            measured,
            claim.verdict().into(),
        ]);
    }
    table.notes = (0..PATTERNS.len())
        .flat_map(|set| lookup.patterns_note(set))
        .chain((0..TRAFFIC.len()).flat_map(|set| lookup.traffic_note(set)))
        .chain(lookup.cautions())
        .collect();
    table
}

pub fn method(claims: &[Claim]) -> Table {
    let mut table = Table::new(
        "How each claim is tested",
        ["Claim", "Cells", "Formula", "Tolerance"],
    );
    for claim in claims {
        let tolerance = if claim.at_least {
            format!("at least {}", claim.printed - LEVEL)
        } else {
            format!("within {} %", TOLERANCE * 100.0)
        };
        table.rows.push(vec![
            claim.says.as_str().into(),
            claim.cells.into(),
            claim.formula.into(),
            tolerance.into(),
        ]);
    }
    table.notes = vec![format!(
        "A claim is comparable on a real ODROID-XU3, with the thesis's pipeline, chunks and work-groups. The data must be real, with \
         a count of patterns within {} % of the thesis's, and traffic within a factor of {TRAFFIC_WITHIN} of its size and of at least \
         {LEAST_CHUNKS} chunks. Files that the user names are otherwise taken to be the thesis's data.",
        PATTERNS_WITHIN * 100.0
    )];
    table
}

#[cfg(test)]
mod tests;
