//! The flags that name a data set and say what to take from it.

use wattmatch_datasets::flows::{FlowPackets, Rules, SeriesSet};
use wattmatch_datasets::{PatternFormat, PatternSet, PatternSpec, Select, TrafficSpec, View};

use crate::fault::usage;

#[derive(clap::Args)]
pub struct SourceFlags {
    /// A capture, a pattern list, rules, an archive of rules, a folder or a generator
    pub source: String,
    /// What the files hold: words, patterns, rules, regex, anml or rapid [default: what they look like]
    #[arg(long, value_name = "FORMAT", help_heading = "Patterns")]
    pattern_format: Option<PatternFormat>,
    /// Leave out the expressions whose DFA is too large
    #[arg(long, help_heading = "Patterns")]
    common_subset: bool,
    /// What to take from each rule: its fast pattern, all contents, or its pcre [default: fast]
    #[arg(long, help_heading = "Patterns")]
    select: Option<Select>,
    /// Also take the rules that are commented out
    #[arg(long, help_heading = "Patterns")]
    disabled: bool,
    /// Take only the rules about HTTP
    #[arg(long, help_heading = "Patterns")]
    http_only: bool,
    /// Leave out shorter patterns
    #[arg(long, value_name = "BYTES", help_heading = "Patterns")]
    min_length: Option<usize>,
    /// Leave out longer patterns
    #[arg(long, value_name = "BYTES", help_heading = "Patterns")]
    max_length: Option<usize>,
    /// Ignore nocase, so that each pattern matches only as it is written
    #[arg(long, help_heading = "Patterns")]
    case_sensitive: bool,
    /// Stop at a bad rule, and do not skip it
    #[arg(long, help_heading = "Patterns")]
    strict: bool,
    /// raw, payload, packets, streams or records; makes any file count as traffic [default: packets for captures]
    #[arg(long, help_heading = "Traffic")]
    view: Option<View>,
    /// The CSV columns that the records view takes, by name or number [default: all]
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        help_heading = "Traffic"
    )]
    columns: Vec<String>,
    /// Take the flows, as the classify job does; a capture's folder is its label
    #[arg(long, conflicts_with_all = ["view", "columns", "patterns"], help_heading = "Traffic")]
    flows: bool,
    /// The patterns to plant in synthetic:http [default: synthetic:rules]
    #[arg(long, value_name = "SOURCE", help_heading = "Traffic")]
    patterns: Option<String>,
}

pub enum DataSet {
    Patterns(PatternSpec),
    /// With the patterns to plant, if it is generated.
    Traffic(TrafficSpec, PatternSet),
    /// `synthetic:acl`.
    FilterRules(Rules),
    /// With `--flows`, or `synthetic:lengths`.
    Flows(SeriesSet),
}

impl SourceFlags {
    pub fn data_set(&self) -> anyhow::Result<DataSet> {
        let traffic = TrafficSpec {
            view: self.view,
            columns: self.columns.clone(),
            ..TrafficSpec::new(&self.source)
        };
        if self.flows {
            let (loaded, warnings) = FlowPackets::load(&traffic)?;
            super::warn(&warnings);
            return Ok(DataSet::Flows(SeriesSet(loaded.flows)));
        }
        match traffic.generator().as_deref() {
            Some("acl") => {
                return Ok(DataSet::FilterRules(Rules::load(
                    &self.pattern_spec(&self.source),
                )?));
            }
            Some("lengths") => return Ok(DataSet::Flows(SeriesSet::load(&traffic)?)),
            _ => {}
        }
        let is_traffic = self.view.is_some()
            || !self.columns.is_empty()
            || self.pattern_format.is_none() && traffic.has_packets()?;
        if traffic.needs_patterns() {
            let source = self.patterns.as_deref().unwrap_or("synthetic:rules");
            let planted = self.pattern_spec(source).load()?;
            super::warn(&planted.warnings);
            return Ok(DataSet::Traffic(traffic, planted.set));
        }
        if self.patterns.is_some() {
            return Err(usage(
                "--patterns is for synthetic:http with a density above 0; leave it out",
            ));
        }
        Ok(if is_traffic {
            DataSet::Traffic(traffic, PatternSet::default())
        } else {
            DataSet::Patterns(self.pattern_spec(&self.source))
        })
    }

    fn pattern_spec(&self, source: &str) -> PatternSpec {
        PatternSpec {
            format: self.pattern_format,
            common_subset: self.common_subset,
            select: self.select,
            disabled: self.disabled,
            http_only: self.http_only,
            min_length: self.min_length,
            max_length: self.max_length,
            case_sensitive: self.case_sensitive,
            strict: self.strict,
            ..PatternSpec::new(source)
        }
    }
}
