//! Any text as a RAPID program.
#![no_main]

use wattmatch_automata::rapid;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut arguments = serde_json::Map::new();
    if text.contains("patterns") {
        arguments.insert("patterns".into(), ["ab", "b c "].into());
    }
    if let Ok(compiled) = rapid::compile(text, &arguments) {
        compiled.automaton.merged();
    }
});
