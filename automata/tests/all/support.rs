use wattmatch_automata::{Automaton, Simulator};

/// The offset and id of each report, in order.
pub fn reports(automaton: &Automaton, text: &[u8]) -> Vec<(usize, u32)> {
    let (mut simulator, mut found) = (Simulator::new(automaton.clone().into()), Vec::new());
    for (offset, &byte) in text.iter().enumerate() {
        simulator.step(byte, offset + 1 == text.len(), |id| {
            found.push((offset, id))
        });
    }
    found.sort_unstable();
    found
}

pub fn offsets(automaton: &Automaton, text: &[u8]) -> Vec<usize> {
    reports(automaton, text)
        .into_iter()
        .map(|(offset, _)| offset)
        .collect()
}
