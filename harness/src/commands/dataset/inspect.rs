//! `wattmatch dataset inspect`

use std::io::{Write, stdout};

use serde_json::{Map, Value, json};
use wattmatch_datasets::{PatternCounts, PatternSet, PatternSpec, TrafficSpec};

use super::source::{DataSet, SourceFlags};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceFlags,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The lines of the table: a key of the JSON object, and its label. Parts of a total are indented.
const LINES: [(&str, &str); 34] = [
    ("name", "Data set"),
    ("language", "Holds"),
    ("rules", "Rules"),
    ("rules_kept", "  kept"),
    ("rules_merged", "  merged with earlier ones"),
    ("rules_without_content", "  skipped: no content to find"),
    ("rules_not_http", "  skipped: not HTTP"),
    ("rules_outside_lengths", "  skipped: length"),
    ("rules_left_out", "  skipped: unusable expressions"),
    ("rules_malformed", "Malformed rules, skipped"),
    ("rules_disabled", "Disabled rules, skipped"),
    ("patterns_read", "Patterns read"),
    ("patterns", "  kept"),
    ("patterns_merged", "  merged with earlier ones"),
    ("patterns_outside_lengths", "  skipped: length"),
    ("patterns_left_out", "  left out"),
    ("nocase", "Kept patterns that ignore case"),
    ("min_length", "Shortest, bytes"),
    ("median_length", "Median, bytes"),
    ("max_length", "Longest, bytes"),
    ("sha256", "SHA-256 of the set"),
    ("ignored_files", "Files left out"),
    ("left_out", "Expressions left out"),
    ("flows", "Flows"),
    ("packets", "Packets"),
    ("payload_packets", "  with a payload"),
    ("packets_tunnelled", "  taken out of a tunnel"),
    ("packets_truncated", "  captured only in part"),
    ("packets_left_out", "  left out"),
    ("stream_gaps", "Gaps in streams"),
    ("stream_cuts", "Cuts in streams"),
    ("payload_bytes", "Payload bytes"),
    ("view", "View"),
    ("bytes", "Bytes in that view"),
];

pub fn run(args: Args) -> anyhow::Result<()> {
    let facts = match args.source.data_set()? {
        DataSet::Patterns(spec) => of_patterns(&spec)?,
        DataSet::Traffic(spec, planted) => of_traffic(&spec, &planted)?,
        DataSet::FilterRules(rules) => joined([json!({ "rules": rules.list.len() })]),
        DataSet::Flows(flows) => joined([json!({ "flows": flows.0.len() })]),
    };
    let mut out = stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", Value::Object(facts))?);
    }
    let is_zero = |key| facts.get(key).is_some_and(|count| count == 0);
    let has_no_rules = ["rules", "rules_malformed", "rules_disabled"]
        .into_iter()
        .all(is_zero);
    for (key, label) in LINES {
        let values = match facts.get(key) {
            _ if has_no_rules && key.starts_with("rules") => continue,
            _ if key.starts_with("stream_") && facts.get("view") != Some(&json!("streams")) => {
                continue;
            }
            None | Some(Value::Null) => continue,
            Some(Value::Object(kinds)) => {
                for (kind, count) in kinds {
                    writeln!(
                        out,
                        "{:<32}{:>12}",
                        format!("{label}: {kind}"),
                        count.to_string()
                    )?;
                }
                continue;
            }
            Some(Value::Array(values)) => &values[..],
            Some(value) => std::slice::from_ref(value),
        };
        for (index, value) in values.iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            writeln!(out, "{label:<32}{text:>12}")?;
        }
    }
    Ok(())
}

fn of_patterns(spec: &PatternSpec) -> anyhow::Result<Map<String, Value>> {
    let loaded = spec.inspect()?;
    super::warn(&loaded.warnings);
    if let Some(cause) = loaded.why_empty() {
        let has_counts = loaded.counts != PatternCounts::default();
        anyhow::ensure!(has_counts, "{}: {cause}", spec.source);
        eprintln!("warning: {}: {cause}", spec.source);
    }
    let patterns = loaded.set.patterns();
    let mut lengths: Vec<_> = patterns
        .iter()
        .map(|pattern| pattern.bytes().len())
        .collect();
    lengths.sort_unstable();
    Ok(joined([
        json!({ "name": spec.name(), "synthetic": spec.is_synthetic(), "patterns": loaded.set.len() }),
        json!(loaded.counts),
        json!({
            "nocase": patterns.iter().filter(|pattern| pattern.nocase()).count(),
            "min_length": lengths.first(),
            "median_length": lengths.get(lengths.len() / 2),
            "max_length": lengths.last(),
            "sha256": loaded.set.sha256(),
            "language": loaded.set.language().to_string(),
            "left_out": loaded.left_out,
            "ignored_files": loaded.ignored_files,
            "warnings": loaded.warnings,
        }),
    ]))
}

fn of_traffic(spec: &TrafficSpec, planted: &PatternSet) -> anyhow::Result<Map<String, Value>> {
    let summary = spec.inspect(planted)?;
    super::warn(&summary.warnings);
    let identity = json!({ "name": spec.name(), "synthetic": spec.is_synthetic() });
    Ok(joined([identity, json!(summary)]))
}

fn joined<const N: usize>(objects: [Value; N]) -> Map<String, Value> {
    objects
        .iter()
        .filter_map(Value::as_object)
        .flat_map(Map::clone)
        .collect()
}
