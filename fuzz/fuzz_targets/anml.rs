//! Any text as ANML. What is read must merge, and survive being written.
#![no_main]

use wattmatch_automata::anml;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(automaton) = anml::read(text.as_bytes()) {
        automaton.merged();
        assert_eq!(
            anml::read(anml::write(&automaton).as_bytes()),
            Ok(automaton)
        );
    }
});
