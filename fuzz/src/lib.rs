//! What the fuzz targets share.

use std::io::Write;

use tempfile::NamedTempFile;
use wattmatch_datasets::{LoadedPatterns, PatternFormat, PatternSpec};

/// Saves `bytes` in a file that lasts as long as the returned handle, and returns its path.
pub fn saved(bytes: &[u8]) -> (NamedTempFile, String) {
    let mut file = NamedTempFile::with_prefix("fuzz").unwrap();
    file.write_all(bytes).unwrap();
    let path = file.path().display().to_string();
    (file, path)
}

/// Loads patterns, and checks that the counts add up and that the set survives an export.
pub fn check_patterns(spec: &PatternSpec) {
    let LoadedPatterns { set, counts, .. } = match spec.load() {
        Ok(loaded) => loaded,
        Err(error) => return assert!(!error.to_string().contains('\n')),
    };
    let used = counts.rules_kept + counts.rules_merged;
    let unused =
        counts.rules_without_content + counts.rules_not_http + counts.rules_outside_lengths;
    assert_eq!(counts.rules, used + unused);
    let left_out =
        counts.patterns_left_out + counts.patterns_merged + counts.patterns_outside_lengths;
    assert_eq!(counts.patterns_read, set.patterns().len() as u64 + left_out);

    let list: String = set
        .patterns()
        .iter()
        .map(|pattern| format!("{pattern}\n"))
        .collect();
    let (_file, path) = saved(list.as_bytes());
    let mut exported = PatternSpec::new(path);
    exported.format = Some(PatternFormat::List);
    assert_eq!(exported.load().unwrap().set, set);
}
