//! Automata in the style of Micron's Automata Processor.
//!
//! An [`Automaton`] is compiled from a [RAPID](rapid) program or read from [ANML](anml). It can be
//! [merged](Automaton::merged), [simulated](Simulator), and written as ANML or [Verilog](verilog).

pub mod anml;
mod bytes;
mod error;
mod merge;
mod model;
pub mod rapid;
mod simulate;
pub mod verilog;

pub use bytes::ByteSet;
pub use error::Error;
pub use model::{AtTarget, Automaton, Element, Gate, Kind, Start};
pub use simulate::Simulator;
