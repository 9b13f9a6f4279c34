use std::collections::HashMap;
use std::io::BufRead;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::place::{Place, Tracked};
use super::{AT_TARGETS, STARTS, event, symbols};

use crate::{Automaton, Element, Error, Gate, Kind};

/// Tags inside one another. Only a description has more than three.
const DEPTH: usize = 100;

/// Reads one network, as a stream of UTF-8. An element that it does not know, and an edge to
/// nowhere, are errors.
pub fn read(text: impl BufRead) -> Result<Automaton, Error> {
    let mut network = Network::default();
    network.read(text)?;
    network.wire()
}

/// The crate's own message names only the kind of fault.
fn cause(error: &quick_xml::Error) -> String {
    std::error::Error::source(error).map_or(error.to_string(), |cause| format!("{error}: {cause}"))
}

#[derive(Default)]
struct Network {
    elements: Vec<Element>,
    /// One for each element.
    tags: Vec<Tag>,
    places: HashMap<String, u32>,
    edges: Vec<Edge>,
    networks: usize,
}

struct Tag {
    at: Place,
    is_inverter: bool,
}

/// An edge may lead to an element further down, so its target stays a name until all are read.
struct Edge {
    from: u32,
    target: String,
    at: Place,
}

/// What a tag's children are.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Document,
    Network,
    Element,
    Leaf,
    Description,
}

struct Attributes(HashMap<String, String>);

impl Attributes {
    fn of(tag: &BytesStart) -> Result<Self, String> {
        let pairs = tag.attributes().map(|attribute| {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let value =
                quick_xml::escape::unescape(&attribute.value).map_err(|error| error.to_string())?;
            Ok((attribute.key.as_ref().to_owned(), value.into_owned()))
        });
        pairs.collect::<Result<_, String>>().map(Self)
    }

    fn required(&mut self, key: &str) -> Result<String, String> {
        self.0
            .remove(key)
            .ok_or_else(|| format!("the attribute `{key}` is missing"))
    }

    /// The first of `choices` if the attribute is not there.
    fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Result<T, String> {
        let word = self.0.remove(key).unwrap_or(choices[0].0.into());
        let found = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
        found.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            format!("`{key}` must be one of {}, not `{word}`", names.join(", "))
        })
    }

    fn flag(&mut self, key: &str) -> Result<bool, String> {
        let words = [("false", false), ("true", true), ("0", false), ("1", true)];
        self.choice(key, &words)
    }
}

impl Network {
    fn read(&mut self, text: impl BufRead) -> Result<(), Error> {
        let mut reader = Reader::from_reader(Tracked::new(text));
        reader.config_mut().expand_empty_elements = true;
        let mut open = vec![Within::Document];
        let mut buffer = Vec::new();
        loop {
            let at = reader.get_mut().begin();
            buffer.clear();
            match reader
                .read_event_into(&mut buffer)
                .map_err(|error| at.error(cause(&error)))?
            {
                Event::Start(_) if open.len() > DEPTH => {
                    return Err(at.error(format!("tags nest more than {DEPTH} deep")));
                }
                Event::Start(tag) => {
                    let within = self.enter(open[open.len() - 1], &tag, at);
                    open.push(within.map_err(|message| at.error(message))?);
                }
                Event::End(_) => drop(open.pop()),
                Event::Eof if open.len() > 1 => {
                    return Err(at.error("the file ends inside a tag; it may be cut off"));
                }
                Event::Eof if self.networks == 0 => {
                    let problem = "there is no <automata-network>, so this is not ANML";
                    return Err(Place::default().error(problem));
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn enter(&mut self, within: Within, tag: &BytesStart, at: Place) -> Result<Within, String> {
        let name = tag.local_name();
        let name: &str = name.as_ref();
        let from = self.elements.len().wrapping_sub(1);
        let is =
            |start: &str| name.strip_prefix(start) == self.elements.last().map(|e| event(e.kind));
        match (within, name) {
            (Within::Description, _) | (_, "description") => Ok(Within::Description),
            (Within::Document, "anml") => Ok(Within::Document),
            (Within::Document, "automata-network") if self.networks == 0 => {
                self.networks += 1;
                Ok(Within::Network)
            }
            (Within::Network, _) => self
                .add(name, Attributes::of(tag)?, at)
                .map(|()| Within::Element),
            (Within::Element, _) if is("activate-on-") => {
                self.edges.push(Edge {
                    from: from as u32,
                    target: Attributes::of(tag)?.required("element")?,
                    at,
                });
                Ok(Within::Leaf)
            }
            (Within::Element, _) if is("report-on-") => {
                let code = Attributes::of(tag)?.required("reportcode");
                self.elements[from].report = Some(code.unwrap_or_default());
                Ok(Within::Leaf)
            }
            _ => Err(format!("<{name}> has no meaning here; remove it")),
        }
    }

    fn add(&mut self, tag: &str, mut attributes: Attributes, at: Place) -> Result<(), String> {
        let kind = match tag {
            "state-transition-element" => Kind::State {
                bytes: symbols::parse(&attributes.required("symbol-set")?)
                    .map_err(|problem| format!("in the symbol-set, {problem}"))?,
                start: attributes.choice("start", &STARTS)?,
                latch: attributes.flag("latch")?,
            },
            "counter" => Kind::Counter {
                target: (attributes.required("target")?.trim().parse().ok())
                    .filter(|target| (1..=i32::MAX as u32).contains(target))
                    .ok_or("`target` must be a whole number from 1 to 2147483647")?,
                at_target: attributes.choice("at-target", &AT_TARGETS)?,
            },
            "and" => Kind::Gate(Gate::And),
            "or" => Kind::Gate(Gate::Or),
            "nor" | "inverter" => Kind::Gate(Gate::Nor),
            _ => {
                return Err(format!(
                    "<{tag}> is not known; use state-transition-element, counter, and, or, nor or inverter"
                ));
            }
        };
        let mut element = Element::new(attributes.required("id")?, kind);
        element.only_at_end = tag != "counter" && attributes.flag("high-only-on-eod")?;
        attributes.0.remove("name");
        if let Some(key) = attributes.0.keys().min() {
            return Err(format!(
                "<{tag}> has no attribute `{key}`; check its spelling"
            ));
        }
        if self.elements.len() == Automaton::MAX_ELEMENTS {
            return Err("a network may have 2,000,000 elements at most; split it".into());
        }
        if element.name.contains(':') {
            return Err("an id cannot hold `:`, which starts a port; rename it".into());
        }
        let id = &element.name;
        let place = self.elements.len() as u32;
        if self.places.insert(id.clone(), place).is_some() {
            return Err(format!("the id `{id}` is used twice; rename one"));
        }
        self.tags.push(Tag {
            at,
            is_inverter: tag == "inverter",
        });
        self.elements.push(element);
        Ok(())
    }

    fn wire(mut self) -> Result<Automaton, Error> {
        for edge in self.edges {
            let (name, port) = edge.target.split_once(':').unwrap_or((&edge.target, ""));
            let refuse = |problem: String| Err(edge.at.error(problem));
            let Some(&place) = self.places.get(name) else {
                let problem = format!("the edge leads to `{name}`, and no element has that id");
                return refuse(problem);
            };
            let to = &mut self.elements[place as usize];
            match (to.kind, port) {
                (Kind::Counter { .. }, "cnt") | (Kind::State { .. } | Kind::Gate(_), "") => {
                    to.inputs.push(edge.from)
                }
                (Kind::Counter { .. }, "rst") => to.resets.push(edge.from),
                (Kind::Counter { .. }, _) => {
                    let ports = format!("`{name}:cnt` or `{name}:rst`");
                    return refuse(format!("name a port of the counter: {ports}"));
                }
                _ => return refuse(format!("`{name}` is no counter, and has no ports")),
            }
        }
        let looped = "this is on a loop of gates and counters alone; put a state in it";
        let automaton =
            Automaton::new(self.elements).map_err(|place| self.tags[place].at.error(looped))?;
        for (element, tag) in automaton.elements().iter().zip(&self.tags) {
            if tag.is_inverter && element.inputs.len() != 1 {
                let problem = "an inverter takes exactly one input; use <nor> for more";
                return Err(tag.at.error(problem));
            }
        }
        Ok(automaton)
    }
}
