use quick_xml::escape::escape;

use super::{AT_TARGETS, STARTS, event, symbols};
use crate::{Automaton, Element, Gate, Kind, Start};

fn word<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> &'static str {
    let found = choices.iter().find(|(_, choice)| *choice == value);
    found.expect("every value has a word").0
}

/// The tag's name, and its attributes beside `id`.
fn tag(element: &Element) -> (&'static str, String) {
    let (name, mut attributes) = match element.kind {
        Kind::State {
            bytes,
            start,
            latch,
        } => {
            let mut attributes = format!(" symbol-set=\"{}\"", symbols::spell(bytes));
            if start != Start::None {
                attributes += &format!(" start=\"{}\"", word(&STARTS, start));
            }
            attributes += if latch { " latch=\"true\"" } else { "" };
            ("state-transition-element", attributes)
        }
        Kind::Counter { target, at_target } => {
            let at_target = word(&AT_TARGETS, at_target);
            let attributes = format!(" target=\"{target}\" at-target=\"{at_target}\"");
            ("counter", attributes)
        }
        Kind::Gate(Gate::And) => ("and", String::new()),
        Kind::Gate(Gate::Or) => ("or", String::new()),
        Kind::Gate(Gate::Nor) if element.inputs.len() == 1 => ("inverter", String::new()),
        Kind::Gate(Gate::Nor) => ("nor", String::new()),
    };
    if element.only_at_end {
        attributes += " high-only-on-eod=\"true\"";
    }
    (name, attributes)
}

/// The automaton as a document, with a line for each element, edge and report.
pub fn write(automaton: &Automaton) -> String {
    let elements = automaton.elements();
    let mut edges = vec![Vec::new(); elements.len()];
    for to in elements {
        let is_counter = matches!(to.kind, Kind::Counter { .. });
        let input_port = if is_counter { ":cnt" } else { "" };
        for (sources, port) in [(&to.inputs, input_port), (&to.resets, ":rst")] {
            for &from in sources {
                edges[from as usize].push(format!("{}{port}", escape(&to.name)));
            }
        }
    }
    let mut text = String::from("<anml version=\"1.0\">\n  <automata-network id=\"network\">\n");
    for (element, edges) in elements.iter().zip(edges) {
        let ((name, attributes), event) = (tag(element), event(element.kind));
        let id = escape(&element.name);
        text += &format!("    <{name} id=\"{id}\"{attributes}>\n");
        for target in edges {
            text += &format!("      <activate-on-{event} element=\"{target}\"/>\n");
        }
        text += &match element.report.as_deref().map(escape).as_deref() {
            None => String::new(),
            Some("") => format!("      <report-on-{event}/>\n"),
            Some(code) => format!("      <report-on-{event} reportcode=\"{code}\"/>\n"),
        };
        text += &format!("    </{name}>\n");
    }
    text + "  </automata-network>\n</anml>\n"
}
