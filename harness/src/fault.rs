//! Errors that decide the exit status, and the wording that they share.

/// The command line or the experiment asks for something that cannot be meant: exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A signal asked the run to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

/// Says that `given` is no `kind`, with the nearest of `known` and the whole list.
pub fn unknown<'a>(kind: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let lower = given.to_lowercase();
    let nearest = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&lower, name), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = nearest.map_or(".".into(), |(_, name)| format!("; did you mean `{name}`?"));
    format!(
        "unknown {kind} `{given}`{hint} Choose from: {}",
        known.join(", ")
    )
}

/// Whether two names differ only in case, or in `-` for `_`.
pub fn same_name(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.trim().to_ascii_lowercase().replace('-', "_");
    plain(a) == plain(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["dfc-cpu", "hyperscan"];
        assert!(unknown("engine", "hyperscna", known).contains("did you mean `hyperscan`?"));
        assert!(!unknown("engine", "zebra", known).contains("did you mean"));
    }
}
