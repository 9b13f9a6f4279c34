//! The reference for automata: the plain simulator, on the automaton as it was written.

use wattmatch_automata::Simulator;
use wattmatch_datasets::Network;

use crate::matching::{Hit, Matcher};

pub(super) fn matcher(network: &Network) -> Box<dyn Matcher> {
    let mut simulator = Simulator::new(network.automaton.clone());
    Box::new(super::lookahead::matcher(
        move |byte, offset, is_last, sink| {
            simulator.step(byte, is_last, |id| {
                sink.deliver(offset, &[Hit { id, end: 1 }])
            });
        },
    ))
}
