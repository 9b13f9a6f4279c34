//! What expressions give while a program is compiled, and its types.

use std::fmt;
use std::rc::Rc;

use crate::ByteSet;

/// `START_OF_INPUT`, which `!=` never matches.
pub(super) const SEPARATOR: u8 = 0xFF;

#[derive(Clone, Copy)]
pub(super) struct Type<'a> {
    pub base: &'a str,
    pub dimensions: usize,
}

impl Type<'_> {
    /// The type of an array's items.
    pub fn item(self) -> Option<Self> {
        let dimensions = self.dimensions.checked_sub(1)?;
        Some(Self { dimensions, ..self })
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.base, "[]".repeat(self.dimensions))
    }
}

#[derive(Clone)]
pub(super) enum Value {
    Int(i64),
    Bool(bool),
    /// `None` is `ALL_INPUT`.
    Char(Option<u8>),
    Text(Rc<[u8]>),
    Array(Rc<[Value]>),
    /// Its place among the circuit's counters.
    Counter(usize),
    /// `input()`, before it is compared.
    Input,
    Stream(Rc<Stream>),
    /// The element that is high while a test of counters holds.
    Signal(u32),
    /// What a variable holds before it is assigned.
    Unset,
}

/// A test of the bytes to come.
pub(super) struct Stream {
    pub shape: Shape,
    /// How many it takes, unless its alternatives differ in that.
    pub len: Option<usize>,
}

pub(super) enum Shape {
    /// The bytes that pass, and those that fail; any other ends the thread.
    Byte([ByteSet; 2]),
    Not(Rc<Stream>),
    Then([Rc<Stream>; 2]),
    Or([Rc<Stream>; 2]),
    Both([Rc<Stream>; 2]),
}

impl Stream {
    pub fn equal_to(char: Option<u8>) -> Rc<Self> {
        let sets = match char {
            Some(byte) => [
                ByteSet::from_iter([byte]),
                ByteSet::from_iter([byte, SEPARATOR]).complement(),
            ],
            None => [ByteSet::ALL, ByteSet::default()],
        };
        Rc::new(Self {
            shape: Shape::Byte(sets),
            len: Some(1),
        })
    }

    pub fn negated(self: Rc<Self>) -> Rc<Self> {
        Rc::new(Self {
            len: self.len,
            shape: Shape::Not(self),
        })
    }
}

impl Value {
    /// Whether it is of this type. Each item that is checked uses up one of `steps`, which bounds
    /// the work on huge arrays. The answer is false once they have run out.
    pub fn is(&self, of: Type, steps: &mut usize) -> bool {
        *steps = steps.saturating_sub(1);
        match (self, of.item()) {
            _ if *steps == 0 => false,
            (Self::Array(items), Some(item)) => items.iter().all(|value| value.is(item, steps)),
            (Self::Array(_), None) | (_, Some(_)) => false,
            _ => self.type_name() == of.base,
        }
    }

    /// Its type, or what else it is, for messages.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Int(_) => "int",
            Self::Bool(_) => "bool",
            Self::Char(_) => "char",
            Self::Text(_) => "String",
            Self::Array(_) => "an array",
            Self::Counter(_) => "Counter",
            Self::Input => "input()",
            Self::Stream(_) => "a test of the input",
            Self::Signal(_) => "a test of counters",
            Self::Unset => "no value",
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(out),
            Self::Bool(value) => value.fmt(out),
            Self::Char(Some(byte)) => write!(out, "'{}'", byte.escape_ascii()),
            Self::Char(None) => out.write_str("ALL_INPUT"),
            Self::Text(bytes) => {
                write!(out, "\"{}\"", bytes[..bytes.len().min(200)].escape_ascii())
            }
            Self::Array(items) => {
                let shown = items.iter().take(20).map(|item| match item {
                    Self::Array(_) => "{...}".into(),
                    item => item.to_string(),
                });
                let more = if items.len() > 20 { ", ..." } else { "" };
                write!(out, "{{{}{more}}}", Vec::from_iter(shown).join(", "))
            }
            other => out.write_str(other.type_name()),
        }
    }
}
