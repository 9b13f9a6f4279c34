//! The RAPID language of Angstadt, Wadden, Weimer and Skadron. `docs/automata.md` has its rules.

mod arguments;
mod circuit;
mod evaluate;
mod expressions;
mod lex;
mod parse;
mod statements;
mod syntax;
mod value;

use crate::error::Fault;
use crate::{Automaton, Error};

/// How deep statements, expressions and macro calls may nest together.
const MAX_DEPTH: usize = 4000;
/// Room for that depth in an unoptimised build. Only what is touched is ever allocated.
const STACK_BYTES: usize = 64 << 20;

/// An automaton, and what else its program gave.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The automaton, less the elements that lead to no report.
    pub automaton: Automaton,
    /// The lines of the source that hold code.
    pub lines: usize,
    /// What its `debug` statements printed, each after its line and column.
    pub debug: Vec<String>,
}

/// Compiles `source`, with the network's parameters taken by name from `arguments`.
pub fn compile(
    source: &str,
    arguments: &serde_json::Map<String, serde_json::Value>,
) -> Result<Compiled, Error> {
    let work = || {
        let tokens = lex::tokens(source)?;
        let pairs = tokens[..tokens.len() - 1].windows(2);
        let lines = 1 + pairs
            .filter(|pair| source[pair[0].1..pair[1].1].contains(['\n', '\r']))
            .count();
        let (automaton, printed) = statements::compile(&parse::program(&tokens)?, arguments)?;
        let debug = printed
            .into_iter()
            .map(|text| Error::at(source, text).to_string());
        Ok(Compiled {
            automaton,
            lines,
            debug: debug.collect(),
        })
    };
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Fault::new(0, format!("cannot start the compiler: {error}")))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    outcome.map_err(|fault| Error::at(source, fault))
}
