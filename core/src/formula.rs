//! Keeps a spreadsheet from running a user's text as a formula.

/// What to write before `text` in a cell of CSV: an apostrophe, or nothing.
pub fn formula_guard(text: &str) -> &'static str {
    if looks_like_formula(text) { "'" } else { "" }
}

/// The cell without its [guard](formula_guard).
pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| looks_like_formula(rest))
        .unwrap_or(cell)
}

/// Leading apostrophes are skipped so that a name that starts with our guard gets one more.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' '])
        .starts_with(['=', '+', '-', '@'])
        && !text.parse::<f64>().is_ok_and(f64::is_finite)
}
