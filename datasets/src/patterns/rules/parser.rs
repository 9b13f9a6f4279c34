//! Gathers lines into rules, and recovers after a malformed one.

use std::mem::take;

use memchr::{memchr, memmem};

use super::options::{self, Split};
use super::{Rule, header};
use crate::limits::LINE_BYTES;

const BAD_HEADER: &str =
    "the header is malformed; write it like: alert tcp any any -> any 80 (OPTIONS)";
const UNCLOSED: &str = "the rule has no closing parenthesis; add it";
const TOO_LONG: &str = "the rule is over 1 MB long; check that it is closed";
/// An unfinished option is scanned again with each line, so their number is bounded.
const LINES_PER_OPTION: u8 = 32;

pub(super) enum Outcome {
    Rule(Rule),
    Malformed(&'static str),
    Include,
    /// Text that is no part of a rule.
    Stray,
}

#[derive(Default)]
enum State {
    #[default]
    Between,
    Header,
    Options(Rule),
    /// In the remains of a malformed rule.
    Skipping,
}

#[derive(Default)]
pub(super) struct Parser {
    state: State,
    /// Where the open rule began.
    first_line: u64,
    rule_bytes: usize,
    /// Lines joined by backslashes so far, and the number of the first.
    continued: Option<(u64, Vec<u8>)>,
    /// The unfinished header or option of earlier lines.
    partial: Vec<u8>,
    partial_lines: u8,
    /// Where the open `/*` comment began.
    comment_line: Option<u64>,
    outcomes: Vec<(u64, Outcome)>,
}

impl Parser {
    pub fn is_open(&self) -> bool {
        self.is_continued() || matches!(self.state, State::Header | State::Options(_))
    }

    pub fn is_continued(&self) -> bool {
        self.continued.is_some()
    }

    /// Whether a line that looks like a comment must be fed all the same.
    pub fn wants(&self, line: &[u8]) -> bool {
        self.comment_line.is_some() || self.is_open() && line.starts_with(b";")
    }

    /// The rules finished so far, each with its first line.
    pub fn outcomes(&mut self) -> impl Iterator<Item = (u64, Outcome)> {
        self.outcomes.drain(..)
    }

    /// Takes a trimmed line.
    pub fn feed(&mut self, number: u64, line: &[u8]) {
        if self.comment_line.is_none() && header::starts_rule(line) {
            self.finish();
        }
        let start = line.strip_suffix(b"\\");
        if start.is_none() && !self.is_continued() {
            return self.feed_joined(number, line);
        }
        let (first, mut joined) = self.continued.take().unwrap_or((number, Vec::new()));
        joined.extend_from_slice(start.unwrap_or(line));
        if joined.len() > LINE_BYTES {
            if matches!(self.state, State::Between) {
                self.first_line = first;
            }
            self.fail(TOO_LONG);
        } else if start.is_some() {
            self.continued = Some((first, joined));
        } else {
            self.feed_joined(first, &joined);
        }
    }

    /// Ends whatever is open.
    pub fn finish(&mut self) {
        if let Some((first, joined)) = self.continued.take() {
            self.feed_joined(first, &joined);
        }
        if let Some(line) = self.comment_line.take() {
            let problem = "/* comments out the rest of the file; close it with */";
            self.outcomes.push((line, Outcome::Malformed(problem)));
        }
        match self.state {
            State::Header => self.fail(BAD_HEADER),
            State::Options(_) => self.fail(UNCLOSED),
            State::Between | State::Skipping => {}
        }
        self.state = State::Between;
    }

    fn fail(&mut self, problem: &'static str) {
        if !matches!(self.state, State::Skipping) {
            self.outcomes
                .push((self.first_line, Outcome::Malformed(problem)));
        }
        self.state = State::Skipping;
        self.partial.clear();
    }

    fn feed_joined(&mut self, number: u64, line: &[u8]) {
        if line.is_empty() {
            return;
        }
        self.rule_bytes = self.rule_bytes.saturating_add(line.len());
        let mut text = take(&mut self.partial);
        let parsed = if text.is_empty() {
            self.partial_lines = 0;
            self.parse(number, line)
        } else if self.partial_lines < LINES_PER_OPTION {
            self.partial_lines += 1;
            text.push(b' ');
            text.extend_from_slice(line);
            self.parse(number, &text)
        } else {
            Err("a header or an option runs over more than 32 lines; check how it ends")
        };
        match parsed {
            Err(problem) => self.fail(problem),
            Ok(()) if self.is_open() && self.rule_bytes > LINE_BYTES => self.fail(TOO_LONG),
            Ok(()) => {}
        }
        if matches!(self.state, State::Skipping) && line.ends_with(b")") {
            self.state = State::Between;
        }
    }

    fn parse(&mut self, number: u64, mut text: &[u8]) -> Result<(), &'static str> {
        loop {
            text = self.skip_comments(number, text);
            if text.is_empty() {
                return Ok(());
            }
            match &mut self.state {
                State::Skipping => return Ok(()),
                State::Between if header::starts_rule(text) => {
                    (self.first_line, self.rule_bytes) = (number, text.len());
                    self.state = State::Header;
                }
                State::Between => {
                    self.other_line(number, text);
                    return Ok(());
                }
                State::Header => {
                    let end = memchr::memchr2(b'(', b'#', text).unwrap_or(text.len());
                    if text.get(end) != Some(&b'(') {
                        self.partial = text[..end].to_vec();
                        return Ok(());
                    }
                    let is_http = header::parse(&text[..end]).ok_or(BAD_HEADER)?;
                    (self.state, text) = (State::Options(Rule::new(is_http)), &text[end + 1..]);
                }
                State::Options(_) if text[0] == b';' => text = &text[1..],
                State::Options(rule) if text[0] == b')' => {
                    let rule = take(rule).finish()?;
                    self.outcomes.push((self.first_line, Outcome::Rule(rule)));
                    self.state = State::Between;
                    text = text[1..].strip_prefix(b";").unwrap_or(&text[1..]);
                }
                State::Options(rule) => match options::split(text)? {
                    Split::Whole(option, rest) => {
                        rule.apply(&option)?;
                        (self.partial_lines, text) = (0, rest);
                    }
                    Split::Partial(start) => {
                        self.partial = start.to_vec();
                        return Ok(());
                    }
                },
            }
        }
    }

    fn other_line(&mut self, number: u64, text: &[u8]) {
        if header::word(text) == b"include" {
            self.outcomes.push((number, Outcome::Include));
        } else if !header::is_directive(text) {
            self.outcomes.push((number, Outcome::Stray));
            if memchr(b'(', text).is_some() {
                self.state = State::Skipping;
            }
        }
    }

    /// Drops white space and comments from the start of `text`.
    fn skip_comments<'a>(&mut self, number: u64, mut text: &'a [u8]) -> &'a [u8] {
        loop {
            if self.comment_line.is_some() {
                let Some(end) = memmem::find(text, b"*/") else {
                    return &[];
                };
                (self.comment_line, text) = (None, &text[end + 2..]);
            }
            match text.trim_ascii_start() {
                [b'/', b'*', rest @ ..] => (self.comment_line, text) = (Some(number), rest),
                [b'#', ..] => return &[],
                text => return text,
            }
        }
    }
}
