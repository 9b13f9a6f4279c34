//! Names as people type them.

/// Whether two names differ only in case, or in `-` for `_`.
pub fn same_name(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.trim().to_ascii_lowercase().replace('-', "_");
    plain(a) == plain(b)
}

/// A name as a CSV cell gives it back: control characters are spaces, and none is at either end.
pub fn plain_name(name: &str) -> String {
    name.replace(char::is_control, " ").trim().into()
}

/// The end of a message that offers the one of `known` nearest to `given`; empty if none is near.
pub fn did_you_mean<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    // In a short word one slip already spoils the likeness.
    let is_one_slip = |name| given.len() > 2 && strsim::damerau_levenshtein(&given, name) <= 1;
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&given, name), name))
        .filter(|(likeness, name)| *likeness > 0.8 || is_one_slip(name))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!("; did you mean `{name}`?"))
        .unwrap_or_default()
}

/// Says that `given` is no `kind`, with the nearest of `known` and the whole list.
pub fn unknown<'a>(kind: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known = Vec::from_iter(known);
    let hint = did_you_mean(given, known.iter().copied());
    let stop = if hint.is_empty() { "." } else { "" };
    let known = known.join(", ");
    format!("unknown {kind} `{given}`{hint}{stop} Choose from: {known}")
}

/// Spells an enum in words: gives it `ALL`, `name`, `Display` and `FromStr`.
#[macro_export]
macro_rules! words {
    ($type:ident, $what:literal: $($variant:ident $name:literal),*) => {
        impl $type {
            /// Every value, in order.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// Its spelling in files and on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.into_iter().find(|one| $crate::same_name(one.name(), text));
                found.ok_or_else(|| $crate::unknown($what, text, [$($name),*]))
            }
        }
    };
}

/// Whether a table's cell marks its row as a total or a footer, as spreadsheets, pandas and
/// database shells write them.
pub fn is_footer(cell: &str) -> bool {
    const WORDS: [&str; 14] = [
        "total",
        "totals",
        "grand total",
        "subtotal",
        "sum",
        "mean",
        "average",
        "avg",
        "median",
        "count",
        "summe",
        "gesamt",
        "gesamtergebnis",
        "total général",
    ];
    let cell = cell
        .trim_matches(|c: char| c.is_whitespace() || "():[]#*".contains(c))
        .to_lowercase();
    let mut words = cell.split_whitespace();
    let counts_rows = words
        .next()
        .is_some_and(|count| count.parse::<u64>().is_ok())
        && matches!(words.next(), Some("row" | "rows" | "records"));
    counts_rows
        || WORDS.contains(&cell.as_str())
        || cell.starts_with("total ")
        || cell.starts_with("total:")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["payload", "packets"];
        assert!(unknown("view", "Paylaod", known).contains("did you mean `payload`?"));
        assert_eq!(did_you_mean("tpc", ["udp", "tcp"]), "; did you mean `tcp`?");
        assert!(!unknown("view", "zebra", known).contains("did you mean"));
    }
}
