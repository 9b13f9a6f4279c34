//! The matchers that engines are checked against. They share only the sink with them.

mod automata;
mod expressions;
mod literals;
mod lookahead;

use wattmatch_datasets::{Language, PatternSet};

use super::Matcher;

/// A matcher that gives the right answer, in time linear in the input and its matches.
pub fn reference(patterns: &PatternSet) -> Box<dyn Matcher> {
    if let Some(network) = patterns.network() {
        return automata::matcher(network);
    }
    match patterns.language() {
        Language::Expressions => expressions::matcher(patterns.expressions()),
        _ => literals::matcher(patterns),
    }
}
